// What one element of the result is defined to be.
#pragma once

#include <functional>

#include "runtime/reference/operands.h"

namespace cubesim::reference {

// The true value lies within `error` of `value`. With exact arithmetic the error stays 0.
struct Bounded {
  double value = 0, error = 0;
};
using Element = std::array<Bounded, 2>;  // the second is an imaginary part

// Half the relative gap between neighbouring values; 0 for integers.
double unit_roundoff(DType type);

// The chain of fused multiply-adds for row `row` and real column `col`, from the bias or else from `start`.
double defined_sum(const Operands& operands, int64_t row, int64_t col, double start = 0);

// Is shown each value that goes to an output, before it is rounded to that output's type. `step` is null for
// the result.
using Outputs = std::function<void(const Step* step, const Element& value)>;

// Takes a sum through the epilogue. With `exact` it rounds as defined; otherwise it widens the bounds
// instead.
void run_epilogue(const Operands& operands, int64_t row, int64_t col, Element sum, bool exact,
                  const Outputs& outputs);

}  // namespace cubesim::reference
