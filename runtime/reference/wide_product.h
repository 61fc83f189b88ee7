// A block of the product in f64, by OpenBLAS, with a bound on how far the chip's sums may lie from it.
#pragma once

#include "runtime/reference/definition.h"

namespace cubesim::reference {

class WideProduct {
 public:
  enum class Extra : uint8_t { kNone, kSquares };
  explicit WideProduct(Extra extra = Extra::kNone) : extra_(extra) {}

  // Columns count real parts.
  void compute(const Operands& operands, int64_t first_row, int64_t rows, int64_t first_col, int64_t cols);

  Bounded at(int64_t row, int64_t col) const {
    return {sums_[row * cols_ + col] + bias_[col],
            relative_ * (row_norms_[row] * col_norms_[col] + std::abs(bias_[col])) + absolute_};
  }
  // The sum of the squares of the element's terms. It needs Extra::kSquares.
  double squares_at(int64_t row, int64_t col) const { return squares_[row * cols_ + col]; }

 private:
  Extra extra_;
  Block a_, b_;
  std::vector<double> sums_, squares_, bias_, row_norms_, col_norms_;
  int64_t cols_ = 0;
  double relative_ = 0, absolute_ = 0;
};

}  // namespace cubesim::reference
