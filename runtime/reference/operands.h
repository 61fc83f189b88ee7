// One batch of one product, as the reference reads it. A complex product is read as a real one of twice the
// N and K, with each number's parts side by side.
#pragma once

#include "runtime/reference/reference.h"

namespace cubesim::reference {

// Part of A, or of B turned so that it too is [width, k].
template <class Real>
struct BlockOf {
  std::vector<Real> values;
  int64_t width = 0, depth = 0;
  bool depth_inner = true;

  Real& at(int64_t w, int64_t k) { return values[depth_inner ? w * depth + k : k * width + w]; }
};
using Block = BlockOf<double>;

class Operands {
 public:
  Operands(const Gemm& gemm, std::span<const Tensor* const> tensors, const Summation& summation,
           int64_t batch)
      : gemm(gemm),
        summation(summation),
        batch(batch),
        parts(is_complex(gemm.a.type) ? 2 : 1),
        tensors_(tensors) {}

  const Gemm& gemm;
  const Summation& summation;
  const int64_t batch;
  const int64_t parts;

  const Tensor& tensor(const View& view) const { return *tensors_[view.tensor]; }
  int64_t base(const View& view) const;
  int64_t index(const View& view, int64_t row, int64_t col) const {
    return base(view) + offset_of(view.rows, row) + offset_of(view.cols, col);
  }
  double value(const View& view, int64_t row, int64_t col, int64_t part = 0) const;

  // Whether f32 holds both operands, as they are stored and as they are multiplied.
  bool fit_f32() const;
  // The values that the cube multiplies, before any MX scale or exponent.
  template <class Real>
  void read(bool left, int64_t first, int64_t width, int64_t first_k, int64_t depth,
            BlockOf<Real>& block) const;
  // The E8M0 code for 32 elements of K. A padding block that has no scale has code 0.
  int scale_code(bool left, int64_t w, int64_t group) const;

 private:
  template <class Real>
  void widen(int64_t first, int64_t first_k, BlockOf<Real>& block) const;
  template <class Real>
  void read_complex(bool left, int64_t first, int64_t first_k, BlockOf<Real>& block) const;

  std::span<const Tensor* const> tensors_;
};

}  // namespace cubesim::reference
