// Ascend C's basic API, as instructions of cubesim's table. docs/ascend_c.md says what it has.
#pragma once

// Kernels and their hosts take these for granted.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "ascend_c/basics.h"
#include "ascend_c/copy.h"
#include "ascend_c/debug.h"
#include "ascend_c/fixpipe.h"
#include "ascend_c/load_data.h"
#include "ascend_c/mmad.h"
#include "ascend_c/pipe.h"
#include "ascend_c/queue.h"
#include "ascend_c/reduce.h"
#include "ascend_c/refused.h"
#include "ascend_c/sync.h"
#include "ascend_c/tensors.h"
#include "ascend_c/vector.h"
