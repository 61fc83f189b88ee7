#include "runtime/reference/float_product.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/reference/float_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): vectors of run-time width cannot go into std::array
HWY_BEFORE_NAMESPACE();
namespace cubesim::reference::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> kTag;
constexpr int64_t kLanes = hn::MaxLanes(kTag);
// A patch of the result, whose sums take three quarters of the registers.
constexpr int64_t kRows = kLanes == 16 ? 12 : 6, kCols = 2 * kLanes;
// So many rows of A stay in the host's cache while all of B passes.
constexpr int64_t kRowsAtOnce = 192;

// Columns [first, first + kCols) as [depth][kCols], with zeros past the last.
void pack_strip(const BlockOf<float>& b, int64_t first, float* HWY_RESTRICT strip) {
  const int64_t cols = std::min(kCols, b.width - first);
  const float* values = b.values.data();
  if (cols == kCols && !b.depth_inner) {
    for (int64_t k = 0; k < b.depth; ++k)
      std::memcpy(strip + k * kCols, values + k * b.width + first, kCols * sizeof(float));
    return;
  }
  const int64_t col_stride = b.depth_inner ? b.depth : 1;
  const int64_t k_stride = b.depth_inner ? 1 : b.width;
  for (int64_t k = 0; k < b.depth; ++k) {
    for (int64_t col = 0; col < cols; ++col)
      strip[k * kCols + col] = values[(first + col) * col_stride + k * k_stride];
    std::fill(strip + k * kCols + cols, strip + (k + 1) * kCols, 0);
  }
}

// Rows [first, first + count) as [rows][depth], in whole patches: where they lie, or else in `spare`.
const float* rows_from(const BlockOf<float>& a, int64_t first, int64_t count, std::vector<float>& spare) {
  if (a.depth_inner && count % kRows == 0) return a.values.data() + first * a.depth;
  spare.assign(round_up(count, kRows) * a.depth, 0);
  if (a.depth_inner) std::copy_n(a.values.data() + first * a.depth, count * a.depth, spare.data());
  for (int64_t k = 0; k < a.depth && !a.depth_inner; ++k) {
    for (int64_t row = 0; row < count; ++row) spare[row * a.depth + k] = a.values[k * a.width + first + row];
  }
  return spare.data();
}

HWY_NOINLINE void add_patch(const float* rows, const float* strip, int64_t depth, float* sums) {
  hn::Vec<decltype(kTag)> patch[2 * kRows];
#pragma GCC unroll 24
  for (int64_t at = 0; at < 2 * kRows; ++at) {
    patch[at] = hn::Zero(kTag);
    if (at * kLanes % 16 == 0) __builtin_prefetch(sums + at * kLanes);
  }
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, ++rows, strip += kCols) {
#pragma GCC unroll 24
    for (int64_t at = 0; at < 2 * kRows; ++at)
      patch[at] =
          hn::MulAdd(hn::Set(kTag, rows[at / 2 * depth]), hn::Load(kTag, strip + at % 2 * kLanes), patch[at]);
  }
#pragma GCC unroll 24
  for (int64_t at = 0; at < 2 * kRows; ++at)
    hn::Store(hn::Load(kTag, sums + at * kLanes) + patch[at], kTag, sums + at * kLanes);
}

void add_to_strips(const BlockOf<float>& a, const BlockOf<float>& b, float* b_strips, float* sums) {
  static thread_local std::vector<float> spare;
  for (int64_t col = 0; col < b.width; col += kCols) pack_strip(b, col, b_strips + col * b.depth);
  const int64_t height = round_up(a.width, kRows);
  for (int64_t first = 0; first < a.width; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, a.width - first);
    const float* rows = rows_from(a, first, count, spare);
    for (int64_t col = 0; col < b.width; col += kCols) {
      for (int64_t row = 0; row < count; row += kRows)
        add_patch(rows + row * a.depth, b_strips + col * b.depth, b.depth,
                  sums + col * height + (first + row) * kCols);
    }
  }
}

void empty_strips(float* HWY_RESTRICT sums, int64_t rows, int64_t cols, double scale,
                  double* HWY_RESTRICT totals) {
  const int64_t height = round_up(rows, kRows);
  for (int64_t first = 0; first < rows; first += kRows) {
    for (int64_t col = 0; col < cols; col += kCols) {
      float* patch = sums + col * height + first * kCols;
      const int64_t width = std::min(kCols, cols - col);
      for (int64_t row = 0; row < std::min(kRows, rows - first); ++row) {
        double* to = totals + (first + row) * cols + col;
        for (int64_t i = 0; i < width; ++i) to[i] += patch[row * kCols + i] * scale;
      }
      std::fill_n(patch, kRows * kCols, 0.0F);
    }
  }
}

// The compiler vectorises this for each target.
HWY_INLINE void add_each_square(const float* HWY_RESTRICT values, int64_t count,
                                double* HWY_RESTRICT squares) {
  for (int64_t i = 0; i < count; ++i) squares[i] += double{values[i]} * values[i];
}

void add_float_squares(const BlockOf<float>& block, double* squares) {
  const float* values = block.values.data();
  if (!block.depth_inner) {
    for (int64_t k = 0; k < block.depth; ++k) add_each_square(values + k * block.width, block.width, squares);
    return;
  }
  constexpr int64_t kParts = 32;
  for (int64_t w = 0; w < block.width; ++w, values += block.depth) {
    double parts[kParts] = {};
    int64_t k = 0;
    for (; k + kParts <= block.depth; k += kParts) add_each_square(values + k, kParts, parts);
    add_each_square(values + k, block.depth - k, parts);
    for (int64_t i = 0; i < 8; ++i) squares[w] += (parts[i] + parts[i + 8]) + (parts[i + 16] + parts[i + 24]);
  }
}

}  // namespace cubesim::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace cubesim::reference {

HWY_EXPORT(add_to_strips);
HWY_EXPORT(empty_strips);
HWY_EXPORT(add_float_squares);

// Every target's patch divides this.
constexpr int64_t kLargestPatchRows = 12, kLargestPatchCols = 32;

void FloatSums::start(int64_t rows, int64_t cols) {
  rows_ = rows;
  cols_ = cols;
  sums_.assign(round_up(rows, kLargestPatchRows) * round_up(cols, kLargestPatchCols), 0);
}

void FloatSums::add_product(const BlockOf<float>& a, const BlockOf<float>& b) {
  b_strips_.resize(round_up(cols_, kLargestPatchCols) * b.depth);
  HWY_DYNAMIC_DISPATCH(add_to_strips)(a, b, b_strips_.data(), sums_.data());
}

void FloatSums::empty_into(std::vector<double>& totals, double scale) {
  HWY_DYNAMIC_DISPATCH(empty_strips)(sums_.data(), rows_, cols_, scale, totals.data());
}

void add_squares(const BlockOf<float>& block, std::vector<double>& squares) {
  HWY_DYNAMIC_DISPATCH(add_float_squares)(block, squares.data());
}

}  // namespace cubesim::reference
#endif
