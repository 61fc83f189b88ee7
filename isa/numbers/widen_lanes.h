// Vectors of f32 from the codes of each number format, for the files that Highway compiles for every target.
// Such a file includes this once for each target, so the guard toggles.
#if defined(CUBESIM_WIDEN_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CUBESIM_WIDEN_LANES_H
#undef CUBESIM_WIDEN_LANES_H
#else
#define CUBESIM_WIDEN_LANES_H
#endif

#include <hwy/highway.h>

#include <bit>

#include "isa/numbers/convert.h"

HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, 16> kFloats;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kWords;
using Floats = hn::Vec<decltype(kFloats)>;
using Words = hn::Vec<decltype(kWords)>;

template <class Code>
HWY_INLINE Words load_codes(const uint8_t* codes, int64_t first) {
  return hn::PromoteTo(
      kWords, hn::LoadU(hn::Rebind<Code, decltype(kWords)>(), reinterpret_cast<const Code*>(codes) + first));
}

// Each of these gives the vector of elements that starts at element `first` of `codes`.

struct F32Lanes {
  HWY_INLINE Floats operator()(const uint8_t* codes, int64_t first) const {
    return hn::LoadU(kFloats, reinterpret_cast<const float*>(codes) + first);
  }
};

struct Bf16Lanes {
  HWY_INLINE Floats operator()(const uint8_t* codes, int64_t first) const {
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(load_codes<uint16_t>(codes, first)));
  }
};

// Highway's own conversion is wrong on the targets that have no instruction for it.
struct F16Lanes {
  HWY_INLINE Floats operator()(const uint8_t* codes, int64_t first) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    const hn::Rebind<hwy::float16_t, decltype(kFloats)> native;
    return hn::PromoteTo(kFloats, hn::LoadU(native, reinterpret_cast<const hwy::float16_t*>(codes) + first));
#else
    const Words code = load_codes<uint16_t>(codes, first);
    const Words fields = hn::ShiftLeft<13>(code & hn::Set(kWords, 0x7FFF));
    const Words finite = hn::BitCast(kWords, hn::BitCast(kFloats, fields) * hn::Set(kFloats, 0x1p112F));
    const Words special =
        hn::IfThenElseZero(fields > hn::Set(kWords, 0x7BFF << 13), hn::Set(kWords, 0x7F800000));
    return hn::BitCast(kFloats, finite | special | (hn::ShiftLeft<16>(code) & hn::Set(kWords, INT32_MIN)));
#endif
  }
};

struct S8Lanes {
  HWY_INLINE Floats operator()(const uint8_t* codes, int64_t first) const {
    return hn::ConvertTo(kFloats, load_codes<int8_t>(codes, first));
  }
};

// For any type whose elements have a byte each.
class ByteLanes {
 public:
  explicit ByteLanes(DType type) : table_(value_table(type).data()) {}
  HWY_INLINE Floats operator()(const uint8_t* codes, int64_t first) const {
    return hn::GatherIndex(kFloats, table_, load_codes<uint8_t>(codes, first));
  }

 private:
  const float* table_;
};

// A vector with an infinity or a NaN in it is left to the table.
class Fp8Lanes {
 public:
  explicit Fp8Lanes(DType type)
      : by_table_(type),
        mantissa_bits_(info(type).mantissa_bits),
        bias_(info(type).bias),
        largest_(info(type).encoding == Encoding::kIeee     ? 0x7B
                 : info(type).encoding == Encoding::kOneNan ? 0x7E
                                                            : 0x7F),
        lone_nan_(info(type).encoding == Encoding::kFnuz ? 0x80 : 0x100) {}

  HWY_INLINE Floats operator()(const uint8_t* codes, int64_t first) const {
    const Words code = load_codes<uint8_t>(codes, first);
    const Words size = code & hn::Set(kWords, 0x7F);
    const auto special = hn::Or(size > hn::Set(kWords, largest_), code == hn::Set(kWords, lone_nan_));
    if (HWY_UNLIKELY(!hn::AllFalse(kWords, special))) return by_table_(codes, first);
    const Floats last_place = hn::BitCast(kFloats, hn::Set(kWords, (128 - bias_ - mantissa_bits_) << 23));
    const Words subnormal = hn::BitCast(kWords, hn::ConvertTo(kFloats, size) * last_place);
    const Words normal = hn::ShiftLeftSame(size, 23 - mantissa_bits_) + hn::Set(kWords, (127 - bias_) << 23);
    const Words bits = hn::IfThenElse(size < hn::Set(kWords, 1 << mantissa_bits_), subnormal, normal);
    return hn::BitCast(kFloats, bits | hn::ShiftLeft<24>(code ^ size));
  }

 private:
  ByteLanes by_table_;
  int mantissa_bits_, bias_, largest_, lone_nan_;
};

constexpr bool has_lanes(DType type) {
  return type == DType::kF32 || type == DType::kF16 || type == DType::kBf16 || bits_of(type) <= 8;
}

// Calls visit(lanes) with the one for this type. A 4-bit element has a byte of its own.
template <class Visit>
HWY_INLINE void with_lanes_of(DType type, Visit visit) {
  if (type == DType::kF32) return visit(F32Lanes());
  if (type == DType::kF16) return visit(F16Lanes());
  if (type == DType::kBf16) return visit(Bf16Lanes());
  if (type == DType::kS8) return visit(S8Lanes());
  if (type == DType::kE4m3 || type == DType::kE5m2 || type == DType::kE4m3Fnuz || type == DType::kE5m2Fnuz)
    return visit(Fp8Lanes(type));
  visit(ByteLanes(type));
}

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
