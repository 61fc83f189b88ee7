// PTO-ISA's C++ interface. Each call becomes the instructions that the same operation does in a .pto file.
#pragma once

#include "pto/detail/broadcasts.h"
#include "pto/detail/conversions.h"
#include "pto/detail/elementwise.h"
#include "pto/detail/fifos.h"
#include "pto/detail/loads.h"
#include "pto/detail/masks.h"
#include "pto/detail/moves.h"
#include "pto/detail/padding.h"
#include "pto/detail/permutes.h"
#include "pto/detail/products.h"
#include "pto/detail/raw_conversions.h"
#include "pto/detail/sorts.h"
#include "pto/detail/stores.h"
