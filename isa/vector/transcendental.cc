#include "isa/vector/transcendental.h"

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/vector/transcendental.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// The `cinz` functions fuse nothing, so every host has them. sleef.h hides the wide ones from a file that is
// not compiled for their target alone, so they are declared here.
#undef CUBESIM_SLEEF
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
#define CUBESIM_SLEEF(name) Sleef_cinz_##name##f16_u10avx512fnofma
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#define CUBESIM_SLEEF(name) Sleef_cinz_##name##f8_u10avx
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
#define CUBESIM_SLEEF(name) Sleef_cinz_##name##f4_u10sse2
#else
#define CUBESIM_SLEEF(name) Sleef_cinz_##name##f1_u10purec
#endif

HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
constexpr hn::ScalableTag<float> kFloats;
using Floats = hn::Vec<decltype(kFloats)>;
using Raw = decltype(Floats::raw);
HWY_INLINE Raw to_raw(Floats values) { return values.raw; }
HWY_INLINE Floats from_raw(Raw raw) { return Floats{raw}; }
#else
constexpr hn::CappedTag<float, 1> kFloats;
using Floats = hn::Vec<decltype(kFloats)>;
using Raw = float;
HWY_INLINE Raw to_raw(Floats values) { return hn::GetLane(values); }
HWY_INLINE Floats from_raw(Raw raw) { return hn::Set(kFloats, raw); }
#endif

extern "C" {
Raw CUBESIM_SLEEF(exp)(Raw);
Raw CUBESIM_SLEEF(log)(Raw);
Raw CUBESIM_SLEEF(pow)(Raw, Raw);
}

HWY_INLINE Floats exp_of(Floats a, Floats /*b*/) { return from_raw(CUBESIM_SLEEF(exp)(to_raw(a))); }
HWY_INLINE Floats log_of(Floats a, Floats /*b*/) { return from_raw(CUBESIM_SLEEF(log)(to_raw(a))); }
HWY_INLINE Floats pow_of(Floats a, Floats b) { return from_raw(CUBESIM_SLEEF(pow)(to_raw(a), to_raw(b))); }
HWY_INLINE Floats exp_of_difference(Floats a, Floats b) { return exp_of(hn::Sub(a, b), b); }

template <Floats (*kFunction)(Floats, Floats)>
HWY_INLINE void apply_to_vector(const float* a, const float* b, float* out) {
  const Floats result = kFunction(hn::LoadU(kFloats, a), hn::LoadU(kFloats, b));
  const Floats nan = hn::Set(kFloats, std::numeric_limits<float>::quiet_NaN());
  hn::StoreU(hn::IfThenElse(hn::IsNaN(result), nan, result), kFloats, out);
}

template <Floats (*kFunction)(Floats, Floats)>
HWY_INLINE void apply(const float* a, const float* b, int64_t count, float* out) {
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kFloats));
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) apply_to_vector<kFunction>(a + i, b + i, out + i);
  if (i == count) return;
  std::array<float, kLanes> last_a{};
  std::array<float, kLanes> last_b{};
  std::copy(a + i, a + count, last_a.data());
  std::copy(b + i, b + count, last_b.data());
  apply_to_vector<kFunction>(last_a.data(), last_b.data(), last_a.data());
  std::copy_n(last_a.data(), count - i, out + i);
}

void exp_run(const float* a, int64_t count, float* out) { apply<exp_of>(a, a, count, out); }
void log_run(const float* a, int64_t count, float* out) { apply<log_of>(a, a, count, out); }
void pow_run(const float* a, const float* b, int64_t count, float* out) { apply<pow_of>(a, b, count, out); }
void exp_of_difference_run(const float* a, const float* b, int64_t count, float* out) {
  apply<exp_of_difference>(a, b, count, out);
}

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {
namespace {

HWY_EXPORT(exp_run);
HWY_EXPORT(log_run);
HWY_EXPORT(pow_run);
HWY_EXPORT(exp_of_difference_run);

}  // namespace

void exp_lanes(const float* a, const float* /*b*/, const float* /*c*/, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(exp_run)(a, count, out);
}

void log_lanes(const float* a, const float* /*b*/, const float* /*c*/, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(log_run)(a, count, out);
}

void pow_lanes(const float* a, const float* b, const float* /*c*/, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(pow_run)(a, b, count, out);
}

void exp_of_difference_lanes(const float* a, const float* b, const float* /*c*/, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(exp_of_difference_run)(a, b, count, out);
}

}  // namespace cubesim
#endif
