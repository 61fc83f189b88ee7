#pragma once

#include "cubesim/numbers.h"

namespace op {
using fp16_t = half;
}
