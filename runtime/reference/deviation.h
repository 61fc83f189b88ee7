// How far a result lies from a Problem's product in f64. It measures, and passes no verdict.
#pragma once

#include "runtime/reference/reference.h"

namespace cubesim {

// The errors leave out elements where either value is NaN or infinite.
struct Deviation {
  double relative_rms = 0, max_abs = 0;
  int64_t non_finite = 0;  // in the result
};

// The products are real, and `tensors` follow the problem's.
Deviation measure_deviation(const Problem& problem, std::span<const Tensor* const> tensors, int threads);

}  // namespace cubesim
