#include "isa/arithmetic/cube_kernel.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/arithmetic/cube_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): vectors of run-time width cannot go into std::array
HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Six rows of sums take 12 of 16 registers, or 24 of 32.
constexpr int kMostVectors = (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3) || HWY_ARCH_ARM_A64 ? 4 : 2;

// Each kind of step gives a b + c.
struct Fused {
  template <class D, class V>
  HWY_INLINE static V step([[maybe_unused]] D d, V a, V b, V c) {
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
};

struct Paired {
  template <class D, class V>
  HWY_INLINE static V step(D d, V a, V b, V c) {
#if HWY_TARGET == HWY_SCALAR
    const int32_t x = hn::GetLane(a);
    const int32_t y = hn::GetLane(b);
    return c + hn::Set(d, static_cast<int16_t>(x) * static_cast<int16_t>(y) + (x >> 16) * (y >> 16));
#else
    const hn::Repartition<int16_t, D> terms;
    V rest = hn::Zero(d);
    const V some =
        hn::ReorderWidenMulAccumulate(d, hn::BitCast(terms, a), hn::BitCast(terms, b), hn::Zero(d), rest);
    const V products = hn::RearrangeToOddPlusEven(some, rest);
    // Left to itself, GCC regroups integer sums until it runs out of registers, or copies each one.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    asm("vpaddd %1, %0, %0" : "+v"(c.raw) : "v"(products.raw));
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    asm("paddd %1, %0" : "+x"(c.raw) : "x"(products.raw));
#else
    c = c + products;
#endif
    return c;
#endif
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
// The same in one instruction, which most AVX-512 hosts have and Highway 1.0.3 lacks.
struct PairedByVnni {
  template <class D, class V>
  HWY_INLINE static V step(D /*d*/, V a, V b, V c) {
    asm("vpdpwssd %2, %1, %0" : "+v"(c.raw) : "v"(a.raw), "v"(b.raw));
    return c;
  }
};
#endif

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

// Asks for the bytes that are wanted next, in equal shares of the cache's lines.
class Fetcher {
 public:
  Fetcher(std::span<const HostRuns> wanted, int64_t shares) : wanted_(wanted) {
    int64_t lines = 0;
    for (const HostRuns& runs : wanted) lines += runs.count * ceil_div(runs.length, kLine);
    share_ = lines / std::max<int64_t>(shares, 1) + 1;
  }

  HWY_INLINE void fetch_share() {
    for (int64_t i = 0; i < share_ && (line_ < end_ || start_next_run()); ++i, line_ += kLine)
      __builtin_prefetch(reinterpret_cast<const void*>(line_), 0, 2);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  static constexpr int64_t kLine = 64;

  HWY_INLINE bool start_next_run() {
    if (wanted_.empty()) return false;
    const HostRuns& runs = wanted_.front();
    const auto start = reinterpret_cast<uintptr_t>(runs.start + run_ * runs.stride);
    line_ = start / kLine * kLine;
    end_ = start + runs.length;
    if (++run_ == runs.count) {
      run_ = 0;
      wanted_ = wanted_.subspan(1);
    }
    return true;
  }

  std::span<const HostRuns> wanted_;
  int64_t share_, run_ = 0;
  uintptr_t line_ = 0, end_ = 0;
};

// kRows rows by kVectors vectors, held in registers.
template <class Step, Chain kChain, int kRows, int kVectors, class Value, class Sum>
HWY_INLINE void multiply_block(const Panels<Value, Sum>& work, int64_t first_row) {
  const hn::CappedTag<Value, 16> d;
  const hn::CappedTag<Sum, 16> d_sum;
  // Vectors lie side by side in a panel, unless one fills it.
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t b_next = lanes == 16 ? work.b_pitch : lanes;
  const int64_t c_next = lanes == 16 ? work.c_pitch : lanes;
  const int64_t a_pitch = work.a_pitch;
  const Value* a = work.a + first_row * a_pitch;
  const Value* b = work.b;
  Sum* c = work.c + 16 * first_row;
  const auto place = [&](int at) { return c + at / kVectors * 16 + at % kVectors * c_next; };
  constexpr int64_t kBlock = std::is_integral_v<Value> ? 16 : 32;
  const int64_t spans = kChain == Chain::kBlocks ? work.k / kBlock : 1;
  const int64_t span = kChain == Chain::kBlocks ? kBlock : work.k;
  for (int64_t block = 0; block < spans; ++block) {
    hn::Vec<decltype(d)> sums[kRows * kVectors];
#pragma GCC unroll 24
    for (int at = 0; at < kRows * kVectors; ++at) {
      sums[at] = hn::Zero(d);
      if constexpr (kChain == Chain::kContinue || kChain == Chain::kHalf) sums[at] = hn::LoadU(d, place(at));
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < span; ++i, ++a, b += 16) {
      hn::Vec<decltype(d)> terms[kVectors];
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectors; ++vector) terms[vector] = hn::LoadU(d, b + vector * b_next);
#pragma GCC unroll 24
      for (int at = 0; at < kRows * kVectors; ++at) {
        sums[at] = Step::step(d, hn::Set(d, a[at / kVectors * a_pitch]), terms[at % kVectors], sums[at]);
        if constexpr (kChain == Chain::kHalf) sums[at] = round_to_half(d, sums[at]);
      }
    }
#pragma GCC unroll 24
    for (int at = 0; at < kRows * kVectors; ++at) {
      if constexpr (!std::is_same_v<Value, Sum>) {
        const auto of_a = hn::Set(d_sum, work.scales.of_a[(first_row + at / kVectors) * spans + block]);
        const auto of_b =
            hn::LoadU(d_sum, work.scales.of_b + 16 * work.panels * block + at % kVectors * lanes);
        hn::StoreU(hn::MulAdd(hn::ConvertTo(d_sum, sums[at]) * of_a, of_b, hn::LoadU(d_sum, place(at))),
                   d_sum, place(at));
      } else {
        hn::StoreU(kChain == Chain::kBlocks ? hn::LoadU(d, place(at)) + sums[at] : sums[at], d, place(at));
      }
    }
  }
}

// All rows of kVectors vectors, from column `col` on.
template <class Step, Chain kChain, int kVectors, class Value, class Sum>
HWY_NOINLINE void multiply_columns(Panels<Value, Sum> work, int64_t col, Fetcher& fetcher) {
  work.b += col / 16 * work.b_pitch + col % 16;
  work.c += col / 16 * work.c_pitch + col % 16;
  if constexpr (!std::is_same_v<Value, Sum>) work.scales.of_b += col;
  int64_t row = 0;
  // Fewer than four rows leave the multipliers waiting, so the last eight go as four and four.
  for (; row + 6 <= work.m && row + 8 != work.m; row += 6) {
    fetcher.fetch_share();
    multiply_block<Step, kChain, 6, kVectors>(work, row);
  }
  for (; row + 4 <= work.m; row += 4) {
    fetcher.fetch_share();
    multiply_block<Step, kChain, 4, kVectors>(work, row);
  }
  for (; row < work.m; ++row) {
    fetcher.fetch_share();
    multiply_block<Step, kChain, 1, kVectors>(work, row);
  }
}

template <class Step, Chain kChain, class Value, class Sum>
void multiply_panels(const Panels<Value, Sum>& work) {
  constexpr hn::CappedTag<Value, 16> kTag;
  constexpr int kMostLanes = hn::MaxLanes(kTag);
  constexpr int kVectors = kMostLanes == 16 ? kMostVectors : std::min(kMostVectors, 16 / kMostLanes);
  const auto lanes = static_cast<int64_t>(hn::Lanes(kTag));
  const int64_t cols = 16 * work.panels;
  Fetcher fetcher(work.wanted_next, cols / (kVectors * lanes) * ceil_div(work.m, 6));
  int64_t col = 0;
  for (; col + kVectors * lanes <= cols; col += kVectors * lanes)
    multiply_columns<Step, kChain, kVectors>(work, col, fetcher);
  if constexpr (kMostLanes == 16) {
    for (; col + 2 * lanes <= cols; col += 2 * lanes) multiply_columns<Step, kChain, 2>(work, col, fetcher);
    if (col < cols) multiply_columns<Step, kChain, 1>(work, col, fetcher);
  }
}

void multiply_floats(const Panels<float>& work, Chain chain) {
  if (chain == Chain::kFromZero) return multiply_panels<Fused, Chain::kFromZero>(work);
  if (chain == Chain::kBlocks) return multiply_panels<Fused, Chain::kBlocks>(work);
  multiply_panels<Fused, Chain::kContinue>(work);
}

void multiply_doubles(const Panels<double>& work, Chain chain) {
  if (chain == Chain::kHalf) return multiply_panels<Fused, Chain::kHalf>(work);
  multiply_panels<Fused, Chain::kContinue>(work);
}

template <Chain kChain, class Sum>
void multiply_pairs(const Panels<int32_t, Sum>& work) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) return multiply_panels<PairedByVnni, kChain>(work);
#endif
  multiply_panels<Paired, kChain>(work);
}
void multiply_integers(const Panels<int32_t>& work) { multiply_pairs<Chain::kContinue>(work); }
void multiply_scaled(const Panels<int32_t, float>& work) { multiply_pairs<Chain::kBlocks>(work); }

// The compiler vectorises this loop for each target.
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
HWY_EXPORT(multiply_integers);
HWY_EXPORT(multiply_scaled);
HWY_EXPORT(find_largest);

void multiply(const Panels<float>& work, Chain chain) { HWY_DYNAMIC_DISPATCH(multiply_floats)(work, chain); }
void multiply(const Panels<double>& work, Chain chain) {
  HWY_DYNAMIC_DISPATCH(multiply_doubles)(work, chain);
}
void multiply(const Panels<int32_t>& work) { HWY_DYNAMIC_DISPATCH(multiply_integers)(work); }
void multiply(const Panels<int32_t, float>& work) { HWY_DYNAMIC_DISPATCH(multiply_scaled)(work); }
int64_t largest_magnitude(const int32_t* sums, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(find_largest)(sums, count);
}

}  // namespace cubesim
#endif
