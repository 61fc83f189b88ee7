// The estimate's term for narrow weights.
#pragma once

#include "runtime/schedule/tiling.h"

namespace cubesim {

// The cycles that a block's vector cores take over one L1 tile of B; 0 unless they widen it.
double widening_cycles(const Product& product, const Tiling& tiling, const Chip& chip);

}  // namespace cubesim
