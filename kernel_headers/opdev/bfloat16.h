#pragma once

#include "cubesim/numbers.h"

namespace op {
using bfloat16 = bfloat16_t;
}
