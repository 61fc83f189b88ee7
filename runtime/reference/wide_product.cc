#include "runtime/reference/wide_product.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "runtime/reference/float_product.h"

namespace cubesim::reference {
namespace {

constexpr int64_t kDepthAtOnce = 256;
constexpr int64_t kMxBlock = 32;

// An estimate from shorter sums than this spends its time adding them up.
constexpr int64_t kLeastEstimateStep = 64;

// K roundings can add up to K units, and seldom to more than the root of that. The
// tighter figure is safe, because an element outside it is then worked out exactly.
double units_allowed(double terms) { return std::min(terms, 4 * std::sqrt(terms)); }

// A sum of n terms is wrong by at most n units, so this leaves room for adding those sums up, and
// for the chip's own error.
int64_t estimate_step(const Gemm& gemm) {
  const auto step = static_cast<int64_t>(0.75 * units_allowed(static_cast<double>(gemm.k)));
  return std::min(step / kMxBlock * kMxBlock, kDepthAtOnce);
}

// So many products of s8 values sum to at most 2^24, which f32 holds exactly.
constexpr int64_t kExactIntegerTerms = 1024;

bool sums_exactly_in_f32(const Operands& operands) {
  const auto is_small = [](const Input& input) {
    return input.type == DType::kS8 || input.type == DType::kS4;
  };
  return is_small(operands.gemm.a) && is_small(operands.gemm.b) && operands.fit_f32();
}

template <class Real>
void apply_scales(const Operands& operands, bool left, int64_t first, int64_t first_k, BlockOf<Real>& block) {
  const auto& value_of = value_table(DType::kE8m0);
  std::vector<Real> scales(block.width);
  for (int64_t start = 0; start < block.depth; start += kMxBlock) {
    for (int64_t w = 0; w < block.width; ++w)
      scales[w] = value_of[operands.scale_code(left, first + w, (first_k + start) / kMxBlock)];
    const int64_t count = std::min(kMxBlock, block.depth - start);
    for (int64_t line = 0; line < (block.depth_inner ? block.width : count); ++line) {
      if (block.depth_inner) {
        const Real scale = scales[line];
        for (Real& value : std::span(&block.at(line, start), count)) value *= scale;
      } else {
        Real* values = &block.at(0, start + line);
        for (int64_t w = 0; w < block.width; ++w) values[w] *= scales[w];
      }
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

template <class Real, class Add>
void WideProduct::walk(const Operands& operands, const Region& region, int64_t step, Add&& add) {
  static thread_local BlockOf<Real> a;
  static thread_local BlockOf<Real> b;
  const auto [first_row, rows, first_col, cols] = region;
  const Gemm& gemm = operands.gemm;
  const int64_t depth = gemm.k * operands.parts;
  const double scale = std::ldexp(1.0, gemm.exponent);
  cols_ = cols;
  sums_.assign(rows * cols, 0);
  row_norms_.assign(rows, 0);
  col_norms_.assign(cols, 0);
  bias_.assign(cols, 0);
  for (int64_t first_k = 0; first_k < depth; first_k += step) {
    poll_interrupt();
    const int64_t count = std::min(step, depth - first_k);
    operands.read(true, first_row, rows, first_k, count, a);
    operands.read(false, first_col, cols, first_k, count, b);
    if (gemm.a.scales) apply_scales(operands, true, first_row, first_k, a);
    if (gemm.b.scales) apply_scales(operands, false, first_col, first_k, b);
    add_squares(a, row_norms_);
    add_squares(b, col_norms_);
    add(a, b, first_k + count == depth);
  }
  for (double& norm : row_norms_) norm = std::sqrt(norm) * scale;
  for (double& norm : col_norms_) norm = std::sqrt(norm);
  for (int64_t col = 0; col < cols && gemm.bias; ++col)
    bias_[col] = operands.value(gemm.bias, 0, first_col + col);

  const auto terms = static_cast<double>(depth + 2);
  relative_ = unit_roundoff(gemm.sum) * units_allowed(terms);
  if (gemm.sum == DType::kF64) relative_ *= 2;  // this product's own error
  absolute_ = is_integer(gemm.sum) ? 0 : terms * spacing_at(gemm.sum, 0);
}

void WideProduct::sum_in_f32(const Operands& operands, const Region& region, int64_t step, int64_t steps) {
  static thread_local FloatSums partial;
  partial.start(region.rows, region.cols);
  const double scale = std::ldexp(1.0, operands.gemm.exponent);
  int64_t taken = 0;
  walk<float>(operands, region, step, [&](const BlockOf<float>& a, const BlockOf<float>& b, bool is_last) {
    partial.add_product(a, b);
    if (++taken % steps == 0 || is_last) partial.empty_into(sums_, scale);
  });
}

void WideProduct::compute(const Operands& operands, int64_t first_row, int64_t rows, int64_t first_col,
                          int64_t cols) {
  const Region region{first_row, rows, first_col, cols};
  if (extra_ == Extra::kNone && sums_exactly_in_f32(operands))
    return sum_in_f32(operands, region, kDepthAtOnce, kExactIntegerTerms / kDepthAtOnce);
  const double scale = std::ldexp(1.0, operands.gemm.exponent);
  if (extra_ == Extra::kSquares) squares_.assign(rows * cols, 0);
  walk<double>(operands, region, kDepthAtOnce, [&](Block& a, Block& b, bool /*is_last*/) {
    add_product(a, b, scale, sums_);
    if (extra_ != Extra::kSquares) return;
    for (double& value : a.values) value *= value;
    for (double& value : b.values) value *= value;
    add_product(a, b, scale * scale, squares_);
  });
}

bool WideProduct::can_estimate(const Operands& operands) {
  const Gemm& gemm = operands.gemm;
  return (gemm.sum == DType::kF32 || gemm.sum == DType::kF16) && operands.fit_f32() &&
         estimate_step(gemm) >= kLeastEstimateStep;
}

void WideProduct::estimate(const Operands& operands, int64_t first_row, int64_t rows, int64_t first_col,
                           int64_t cols) {
  const Gemm& gemm = operands.gemm;
  const int64_t step = estimate_step(gemm);
  const int64_t steps = step / 8;
  sum_in_f32(operands, {first_row, rows, first_col, cols}, step, steps);
  // One more unit covers the errors of errors, and the sums in f64.
  relative_ -= unit_roundoff(DType::kF32) * static_cast<double>(step + steps + 1);
  absolute_ -= std::ldexp(static_cast<double>(gemm.k) * spacing_at(DType::kF32, 0), gemm.exponent);
}

}  // namespace cubesim::reference
