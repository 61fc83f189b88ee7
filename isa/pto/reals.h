#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

// An arith.constant of a float type.
Expr real_constant(const Operation& op, DType type);

}  // namespace cubesim::pto
