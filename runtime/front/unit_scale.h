#pragma once

#include "models/chip.h"
#include "runtime/problem/problem.h"

namespace cubesim {

// Some types leave the fixpipe only through a scale. Other libraries' files just cast, which is a scale of 1.
inline void add_unit_scale_if_needed(Gemm& gemm, DType result, const Chip& chip) {
  if (gemm.steps.empty() && !chip.can_write(gemm.sum, result, false) &&
      chip.can_write(gemm.sum, result, true))
    gemm.conversion.word = QuantWord(1, 0, result == DType::kS8);
}

}  // namespace cubesim
