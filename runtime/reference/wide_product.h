// A block of the product in f64, with a bound on how far the chip's sums may lie from it.
#pragma once

#include "runtime/reference/definition.h"

namespace cubesim::reference {

class WideProduct {
 public:
  enum class Extra : uint8_t { kNone, kSquares };
  explicit WideProduct(Extra extra = Extra::kNone) : extra_(extra) {}

  // Columns count real parts.
  void compute(const Operands& operands, int64_t first_row, int64_t rows, int64_t first_col, int64_t cols);
  // The same in half the time, from short sums in f32. The most that those can be wrong by is taken off each
  // bound, so a value within these bounds is within those of `compute`. One outside them may be too.
  // An infinite estimate says nothing.
  void estimate(const Operands& operands, int64_t first_row, int64_t rows, int64_t first_col, int64_t cols);
  static bool can_estimate(const Operands& operands);

  Bounded at(int64_t row, int64_t col) const {
    return {sums_[row * cols_ + col] + bias_[col],
            relative_ * (row_norms_[row] * col_norms_[col] + std::abs(bias_[col])) + absolute_};
  }
  // What `at` works from, for a whole row.
  struct Row {
    const double *sums, *bias, *col_norms;
    double row_norm, relative, absolute;
  };
  Row row(int64_t index) const {
    return {&sums_[index * cols_], bias_.data(), col_norms_.data(), row_norms_[index], relative_, absolute_};
  }
  // The sum of the squares of the element's terms. It needs Extra::kSquares.
  double squares_at(int64_t row, int64_t col) const { return squares_[row * cols_ + col]; }

 private:
  struct Region {
    int64_t first_row, rows, first_col, cols;
  };
  // Calls add(a, b, is_last) for each `step` of K, and works out the bounds.
  template <class Real, class Add>
  void walk(const Operands& operands, const Region& region, int64_t step, Add&& add);
  // So many f32 sums of a `step` are added up in f32 before they join those in f64.
  void sum_in_f32(const Operands& operands, const Region& region, int64_t step, int64_t steps);

  Extra extra_;
  std::vector<double> sums_, squares_, bias_, row_norms_, col_norms_;
  int64_t cols_ = 0;
  double relative_ = 0, absolute_ = 0;
};

}  // namespace cubesim::reference
