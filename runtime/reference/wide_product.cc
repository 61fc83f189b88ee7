#include "runtime/reference/wide_product.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"

namespace cubesim::reference {
namespace {

constexpr int64_t kDepthAtOnce = 256;
constexpr int64_t kMxBlock = 32;

void apply_scales(const Operands& operands, bool left, int64_t first, int64_t first_k, Block& block) {
  for (int64_t start = 0; start < block.depth; start += kMxBlock) {
    for (int64_t w = 0; w < block.width; ++w) {
      const double scale =
          decode(DType::kE8m0, operands.scale_code(left, first + w, (first_k + start) / kMxBlock));
      for (int64_t k = start; k < std::min(start + kMxBlock, block.depth); ++k) block.at(w, k) *= scale;
    }
  }
}

void add_squares(const Block& block, std::vector<double>& squares) {
  const int64_t inners = block.depth_inner ? block.depth : block.width;
  for (int64_t line = 0; line < (block.depth_inner ? block.width : block.depth); ++line) {
    const double* values = block.values.data() + line * inners;
    if (block.depth_inner) {
      squares[line] += cblas_ddot(static_cast<int>(inners), values, 1, values, 1);
    } else {
      for (int64_t w = 0; w < inners; ++w) squares[w] += values[w] * values[w];
    }
  }
}

void add_product(const Block& a, const Block& b, double scale, std::vector<double>& sums) {
  const auto pitch = [](const Block& block) {
    return static_cast<int>(block.depth_inner ? block.depth : block.width);
  };
  cblas_dgemm(CblasRowMajor, a.depth_inner ? CblasNoTrans : CblasTrans,
              b.depth_inner ? CblasTrans : CblasNoTrans, static_cast<int>(a.width), static_cast<int>(b.width),
              static_cast<int>(a.depth), scale, a.values.data(), pitch(a), b.values.data(), pitch(b), 1,
              sums.data(), static_cast<int>(b.width));
}

}  // namespace

void WideProduct::compute(const Operands& operands, int64_t first_row, int64_t rows, int64_t first_col,
                          int64_t cols) {
  const Gemm& gemm = operands.gemm;
  const int64_t depth = gemm.k * operands.parts;
  const double scale = std::ldexp(1.0, gemm.exponent);
  cols_ = cols;
  sums_.assign(rows * cols, 0);
  if (extra_ == Extra::kSquares) squares_.assign(rows * cols, 0);
  row_norms_.assign(rows, 0);
  col_norms_.assign(cols, 0);
  bias_.assign(cols, 0);
  for (int64_t first_k = 0; first_k < depth; first_k += kDepthAtOnce) {
    poll_interrupt();
    const int64_t count = std::min(kDepthAtOnce, depth - first_k);
    operands.read(true, first_row, rows, first_k, count, a_);
    operands.read(false, first_col, cols, first_k, count, b_);
    if (gemm.a.scales) apply_scales(operands, true, first_row, first_k, a_);
    if (gemm.b.scales) apply_scales(operands, false, first_col, first_k, b_);
    add_squares(a_, row_norms_);
    add_squares(b_, col_norms_);
    add_product(a_, b_, scale, sums_);
    if (extra_ == Extra::kSquares) {
      for (double& value : a_.values) value *= value;
      for (double& value : b_.values) value *= value;
      add_product(a_, b_, scale * scale, squares_);
    }
  }
  for (double& norm : row_norms_) norm = std::sqrt(norm) * scale;
  for (double& norm : col_norms_) norm = std::sqrt(norm);
  for (int64_t col = 0; col < cols && gemm.bias; ++col)
    bias_[col] = operands.value(gemm.bias, 0, first_col + col);

  // K roundings can add up to K units, and seldom to more than the root of that. The
  // tighter figure is safe, because an element outside it is then worked out exactly.
  const auto terms = static_cast<double>(depth + 2);
  relative_ = unit_roundoff(gemm.sum) * std::min(terms, 4 * std::sqrt(terms));
  if (gemm.sum == DType::kF64) relative_ *= 2;  // this product's own error
  absolute_ = is_integer(gemm.sum) ? 0 : terms * spacing_at(gemm.sum, 0);
}

}  // namespace cubesim::reference
