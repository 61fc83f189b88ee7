// Operands of -1, 0 and 1. Their sums are exact in any order, so a result needs no tolerance.
#pragma once

#include "runtime/reference/formula.h"

namespace cubesim {

// The share of each operand that may be non-zero, if no partial sum is to outgrow the types that hold it.
double exact_density(const Formula& formula, const Arithmetic& arithmetic);

Tensor exact_operand(DType type, const Shape& shape, double density, uint64_t seed);

}  // namespace cubesim
