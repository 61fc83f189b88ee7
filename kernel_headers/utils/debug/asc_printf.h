#pragma once

#include "ascend_c/debug.h"
