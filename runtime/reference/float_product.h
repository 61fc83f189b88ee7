// A plain product in f32, at the host's full vector width. It is not left to OpenBLAS, which does not say how
// many roundings a sum goes through.
#pragma once

#include "runtime/reference/operands.h"

namespace cubesim::reference {

// Each element's terms are summed from zero, and that sum is added to the row-major `sums`.
void add_product(const BlockOf<float>& a, const BlockOf<float>& b, std::vector<float>& sums);

// Adds the squares of each row of A or column of B to that one's total.
void add_squares(const BlockOf<float>& block, std::vector<double>& squares);

}  // namespace cubesim::reference
