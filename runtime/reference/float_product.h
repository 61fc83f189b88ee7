// A plain product in f32, at the host's full vector width. It is not left to OpenBLAS, which does not say how
// many roundings a sum goes through.
#pragma once

#include <boost/align/aligned_allocator.hpp>

#include "runtime/reference/operands.h"

namespace cubesim::reference {

class FloatSums {
 public:
  void start(int64_t rows, int64_t cols);
  // Each element's terms are summed from zero, and that sum is then added to it.
  void add_product(const BlockOf<float>& a, const BlockOf<float>& b);
  // Adds each element times `scale` to the row-major `totals`, and starts again.
  void empty_into(std::vector<double>& totals, double scale);

 private:
  int64_t rows_ = 0, cols_ = 0;
  // In strips of as many columns as the host's kernel takes, each of them row-major.
  std::vector<float, boost::alignment::aligned_allocator<float, 64>> sums_, b_strips_;
};

// Adds the squares of each row of A or column of B to that one's total.
void add_squares(const BlockOf<float>& block, std::vector<double>& squares);

}  // namespace cubesim::reference
