#include "runtime/reference/float_product.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>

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
constexpr int64_t kRows = 6, kVectors = kLanes == 16 ? 4 : 2, kCols = kVectors * kLanes;
// So many columns of B stay in the host's cache while all of A passes.
constexpr int64_t kColsAtOnce = 256;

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

// Rows [first, first + kRows) as [kRows][depth]: where they lie, or else in `spare`.
const float* rows_from(const BlockOf<float>& a, int64_t first, std::vector<float>& spare) {
  if (a.depth_inner && first + kRows <= a.width) return a.values.data() + first * a.depth;
  spare.resize(kRows * a.depth);
  for (int64_t k = 0; k < a.depth; ++k) {
    for (int64_t row = first; row < std::min(first + kRows, a.width); ++row)
      spare[(row - first) * a.depth + k] = a.values[a.depth_inner ? row * a.depth + k : k * a.width + row];
  }
  return spare.data();
}

// Only `height` rows and `width` columns of the patch are wanted.
HWY_INLINE void add_patch(const float* rows, const float* strip, int64_t depth, int64_t height, int64_t width,
                          float* sums, int64_t pitch) {
  hn::Vec<decltype(kTag)> patch[kRows * kVectors];
#pragma GCC unroll 24
  for (auto& sum : patch) sum = hn::Zero(kTag);
#pragma GCC unroll 4
  for (int64_t k = 0; k < depth; ++k, ++rows, strip += kCols) {
#pragma GCC unroll 24
    for (int64_t at = 0; at < kRows * kVectors; ++at) {
      patch[at] = hn::MulAdd(hn::Set(kTag, rows[at / kVectors * depth]),
                             hn::Load(kTag, strip + at % kVectors * kLanes), patch[at]);
    }
  }
  if (height == kRows && width == kCols) {
#pragma GCC unroll 24
    for (int64_t at = 0; at < kRows * kVectors; ++at) {
      float* place = sums + at / kVectors * pitch + at % kVectors * kLanes;
      hn::StoreU(hn::LoadU(kTag, place) + patch[at], kTag, place);
    }
    return;
  }
  HWY_ALIGN float edge[kRows * kCols];
#pragma GCC unroll 24
  for (int64_t at = 0; at < kRows * kVectors; ++at) hn::Store(patch[at], kTag, edge + at * kLanes);
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t col = 0; col < width; ++col) sums[row * pitch + col] += edge[row * kCols + col];
  }
}

HWY_NOINLINE void add_rows(const float* rows, int64_t height, const float* strips, int64_t cols,
                           int64_t depth, float* sums, int64_t pitch) {
  for (int64_t col = 0; col < cols; col += kCols) {
    const int64_t width = std::min(kCols, cols - col);
    for (int64_t row = 0; row < height; ++row) {
      for (int64_t at = width - 1; at >= 0; at -= 16) __builtin_prefetch(sums + row * pitch + col + at, 1, 2);
    }
    add_patch(rows, strips + col * depth, depth, height, width, sums + col, pitch);
  }
}

void add_float_product(const BlockOf<float>& a, const BlockOf<float>& b, float* sums) {
  const auto strips = hwy::AllocateAligned<float>(std::min(kColsAtOnce, round_up(b.width, kCols)) * b.depth);
  std::vector<float> spare;
  for (int64_t first = 0; first < b.width; first += kColsAtOnce) {
    const int64_t cols = std::min(kColsAtOnce, b.width - first);
    for (int64_t col = 0; col < cols; col += kCols) pack_strip(b, first + col, strips.get() + col * b.depth);
    for (int64_t row = 0; row < a.width; row += kRows) {
      add_rows(rows_from(a, row, spare), std::min(kRows, a.width - row), strips.get(), cols, b.depth,
               sums + row * b.width + first, b.width);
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

HWY_EXPORT(add_float_product);
HWY_EXPORT(add_float_squares);

void add_product(const BlockOf<float>& a, const BlockOf<float>& b, std::vector<float>& sums) {
  HWY_DYNAMIC_DISPATCH(add_float_product)(a, b, sums.data());
}

void add_squares(const BlockOf<float>& block, std::vector<double>& squares) {
  HWY_DYNAMIC_DISPATCH(add_float_squares)(block, squares.data());
}

}  // namespace cubesim::reference
#endif
