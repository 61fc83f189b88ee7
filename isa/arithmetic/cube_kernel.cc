#include "isa/arithmetic/cube_kernel.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/arithmetic/cube_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): vectors of run-time width cannot go into std::array
HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class D, class V>
HWY_INLINE V fused([[maybe_unused]] D d, V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  // Highway's MulAdd rounds twice on this target.
  hn::TFromD<D> lanes[3][hn::MaxLanes(D())];
  hn::StoreU(a, d, lanes[0]);
  hn::StoreU(b, d, lanes[1]);
  hn::StoreU(c, d, lanes[2]);
  for (size_t i = 0; i < hn::Lanes(d); ++i) lanes[2][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(d, lanes[2]);
#endif
}

// Adding a number whose last place is that of the f16 result does the rounding.
template <class D, class V>
HWY_INLINE V round_to_half(D d, V value) {
  const auto infinity = hn::Set(d, HUGE_VAL);
  const auto size = hn::Abs(value);
  const auto binade = hn::Min(hn::Max(hn::And(size, infinity), hn::Set(d, 0x1p-14)), hn::Set(d, 0x1p16));
  const auto shifter = binade * hn::Set(d, 0x1p42);
  const auto rounded = (size + shifter) - shifter;
  return hn::CopySignToAbs(hn::IfThenElse(rounded > hn::Set(d, 65504), infinity, rounded), value);
}

// kRows rows by two vectors, held in registers. The second vector lies `b_next` and `c_next` further on.
template <int kRows, Chain kChain, class D, class Real>
HWY_NOINLINE void multiply_block(D d, const Real* a, int64_t a_pitch, const Real* b, int64_t b_next, Real* c,
                                 int64_t c_next, int64_t k) {
  const int64_t span = kChain == Chain::kBlocks ? 32 : k;
  for (int64_t first = 0; first < k; first += span) {
    hn::Vec<D> left[kRows];
    hn::Vec<D> right[kRows];
    constexpr bool kLoads = kChain == Chain::kContinue || kChain == Chain::kHalf;
#pragma GCC unroll 6
    for (int64_t row = 0; row < kRows; ++row) {
      left[row] = kLoads ? hn::LoadU(d, c + 16 * row) : hn::Zero(d);
      right[row] = kLoads ? hn::LoadU(d, c + 16 * row + c_next) : hn::Zero(d);
    }
#pragma GCC unroll 4
    for (int64_t i = first; i < first + span; ++i) {
      const auto b_left = hn::LoadU(d, b + 16 * i);
      const auto b_right = hn::LoadU(d, b + 16 * i + b_next);
#pragma GCC unroll 6
      for (int64_t row = 0; row < kRows; ++row) {
        const auto factor = hn::Set(d, a[row * a_pitch + i]);
        left[row] = fused(d, factor, b_left, left[row]);
        right[row] = fused(d, factor, b_right, right[row]);
        if constexpr (kChain == Chain::kHalf) {
          left[row] = round_to_half(d, left[row]);
          right[row] = round_to_half(d, right[row]);
        }
      }
    }
#pragma GCC unroll 6
    for (int64_t row = 0; row < kRows; ++row) {
      if constexpr (kChain == Chain::kBlocks) {
        left[row] = hn::LoadU(d, c + 16 * row) + left[row];
        right[row] = hn::LoadU(d, c + 16 * row + c_next) + right[row];
      }
      hn::StoreU(left[row], d, c + 16 * row);
      hn::StoreU(right[row], d, c + 16 * row + c_next);
    }
  }
}

template <Chain kChain, class D, class Real>
void multiply_columns(D d, const Panels<Real>& work, const Real* b, int64_t b_next, Real* c, int64_t c_next) {
  for (int64_t row = 0; row < work.m;) {
    const auto take = [&](auto kernel, int64_t rows) {
      kernel(d, work.a + row * work.a_pitch, work.a_pitch, b, b_next, c + 16 * row, c_next, work.k);
      row += rows;
    };
    // Fewer than four rows leave the multipliers waiting, so the last eight go as four and four.
    if (const int64_t rest = work.m - row; rest >= 6 && rest != 8) {
      take(multiply_block<6, kChain, D, Real>, 6);
    } else if (rest >= 4) {
      take(multiply_block<4, kChain, D, Real>, 4);
    } else {
      take(multiply_block<1, kChain, D, Real>, 1);
    }
  }
}

template <Chain kChain, class Real>
void multiply_panels(const Panels<Real>& work) {
  int64_t panel = 0;
  const hn::CappedTag<Real, 16> wide;
  if constexpr (hn::MaxLanes(wide) == 16) {
    for (; hn::Lanes(wide) == 16 && panel + 2 <= work.panels; panel += 2) {
      multiply_columns<kChain>(wide, work, work.b + panel * work.b_pitch, work.b_pitch,
                               work.c + panel * work.c_pitch, work.c_pitch);
    }
  }
  const hn::CappedTag<Real, 8> narrow;
  const auto lanes = static_cast<int64_t>(hn::Lanes(narrow));
  for (; panel < work.panels; ++panel) {
    for (int64_t col = 0; col < 16; col += 2 * lanes) {
      multiply_columns<kChain>(narrow, work, work.b + panel * work.b_pitch + col, lanes,
                               work.c + panel * work.c_pitch + col, lanes);
    }
  }
}

void multiply_floats(const Panels<float>& work, Chain chain) {
  if (chain == Chain::kFromZero) return multiply_panels<Chain::kFromZero>(work);
  if (chain == Chain::kBlocks) return multiply_panels<Chain::kBlocks>(work);
  multiply_panels<Chain::kContinue>(work);
}

void multiply_doubles(const Panels<double>& work, Chain chain) {
  if (chain == Chain::kHalf) return multiply_panels<Chain::kHalf>(work);
  multiply_panels<Chain::kContinue>(work);
}

// The compiler vectorises these two for each target.
void add_terms(int32_t* HWY_RESTRICT sums, const float* HWY_RESTRICT terms, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += static_cast<int32_t>(terms[i]);
}

int64_t find_largest(const int32_t* sums, int64_t count) {
  int32_t least = 0;
  int32_t most = 0;
  for (int64_t i = 0; i < count; ++i) {
    least = HWY_MIN(least, sums[i]);
    most = HWY_MAX(most, sums[i]);
  }
  return std::max<int64_t>(most, -int64_t{least});
}

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(modernize-avoid-c-arrays)

#if HWY_ONCE
namespace cubesim {

HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_doubles);
HWY_EXPORT(add_terms);
HWY_EXPORT(find_largest);

void multiply(const Panels<float>& work, Chain chain) { HWY_DYNAMIC_DISPATCH(multiply_floats)(work, chain); }
void multiply(const Panels<double>& work, Chain chain) {
  HWY_DYNAMIC_DISPATCH(multiply_doubles)(work, chain);
}
void add_whole_numbers(int32_t* sums, const float* terms, int64_t count) {
  HWY_DYNAMIC_DISPATCH(add_terms)(sums, terms, count);
}
int64_t largest_magnitude(const int32_t* sums, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(find_largest)(sums, count);
}

}  // namespace cubesim
#endif
