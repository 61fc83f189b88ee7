#include "isa/numbers/convert.h"

#include <algorithm>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/numbers/convert.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Highway's own f16 and bf16 conversions round wrongly on some targets, so these use its integer operations.
// Each kernel converts whole vectors and returns how many elements that was.
HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kWords;
constexpr hn::Rebind<uint16_t, decltype(kWords)> kHalves;

int64_t widen_halves(bool brain, const uint8_t* codes, int64_t count, float* values) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(kFloats));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto code = hn::PromoteTo(kWords, hn::LoadU(kHalves, reinterpret_cast<const uint16_t*>(codes) + i));
    const auto high = hn::ShiftLeft<16>(code);
    if (brain) {
      hn::StoreU(hn::BitCast(kFloats, high), kFloats, values + i);
      continue;
    }
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    const hn::Rebind<hwy::float16_t, decltype(kFloats)> native;
    const auto value =
        hn::PromoteTo(kFloats, hn::LoadU(native, reinterpret_cast<const hwy::float16_t*>(codes) + i));
#else
    const auto fields = hn::ShiftLeft<13>(code & hn::Set(kWords, 0x7FFF));
    const auto finite = hn::BitCast(kWords, hn::BitCast(kFloats, fields) * hn::Set(kFloats, 0x1p112F));
    const auto special =
        hn::IfThenElseZero(fields > hn::Set(kWords, 0x7BFF << 13), hn::Set(kWords, 0x7F800000));
    const auto value = hn::BitCast(kFloats, finite | special | (high & hn::Set(kWords, INT32_MIN)));
#endif
    hn::StoreU(value, kFloats, values + i);
  }
  return i;
}

// Drops the low bits, rounding ties to even.
template <int kDropped, class Words>
Words round_off(Words bits) {
  const auto odd = hn::ShiftRight<kDropped>(bits) & hn::Set(kWords, 1);
  return hn::ShiftRight<kDropped>(bits + odd + hn::Set(kWords, (1 << (kDropped - 1)) - 1));
}

int64_t narrow_halves(bool brain, const float* values, int64_t count, uint8_t* codes, bool saturate) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(kFloats));
  const int32_t infinity = brain ? 0x7F80 : 0x7C00;
  const auto largest = hn::Set(kWords, saturate ? infinity - 1 : infinity);
  const auto nan = hn::Set(kWords, saturate ? 0 : infinity | (brain ? 0x40 : 0x200));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto bits = hn::BitCast(kWords, hn::LoadU(kFloats, values + i));
    const auto unsigned_bits = bits & hn::Set(kWords, INT32_MAX);
    const auto size = hn::Min(unsigned_bits, hn::Set(kWords, 0x7F800000));
    auto code = round_off<16>(size);
    if (!brain) {
      // The last place of 0.5 is that of an f16 subnormal, so this sum does the rounding.
      const auto half = hn::Set(kFloats, 0.5F);
      const auto subnormal =
          hn::BitCast(kWords, hn::BitCast(kFloats, size) + half) - hn::BitCast(kWords, half);
      code = hn::IfThenElse(size < hn::Set(kWords, 113 << 23), subnormal,
                            round_off<13>(size - hn::Set(kWords, 112 << 23)));
    }
    code = hn::Min(code, largest) | (hn::ShiftRight<16>(bits) & hn::Set(kWords, 0x8000));
    code = hn::IfThenElse(unsigned_bits > size, nan, code);
    hn::StoreU(hn::DemoteTo(kHalves, code), kHalves, reinterpret_cast<uint16_t*>(codes) + i);
  }
  return i;
}

// For the FP8s. It stops before a vector with an infinity or a NaN in it, which are left to the table.
int64_t widen_minifloats(DType type, const uint8_t* codes, int64_t count, float* values) {
  const DTypeInfo& format = info(type);
  const auto lanes = static_cast<int64_t>(hn::Lanes(kFloats));
  const hn::Rebind<uint8_t, decltype(kWords)> bytes;
  const auto least_normal = hn::Set(kWords, 1 << format.mantissa_bits);
  const auto largest = hn::Set(kWords, format.encoding == Encoding::kIeee     ? 0x7B
                                       : format.encoding == Encoding::kOneNan ? 0x7E
                                                                              : 0x7F);
  const auto lone_nan = hn::Set(kWords, format.encoding == Encoding::kFnuz ? 0x80 : 0x100);
  const auto rebias = hn::Set(kWords, (127 - format.bias) << 23);
  const auto last_place =
      hn::BitCast(kFloats, hn::Set(kWords, (128 - format.bias - format.mantissa_bits) << 23));
  const int shift = 23 - format.mantissa_bits;
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto code = hn::PromoteTo(kWords, hn::LoadU(bytes, codes + i));
    const auto size = code & hn::Set(kWords, 0x7F);
    if (!hn::AllFalse(kWords, hn::Or(size > largest, code == lone_nan))) break;
    const auto subnormal = hn::BitCast(kWords, hn::ConvertTo(kFloats, size) * last_place);
    const auto bits = hn::IfThenElse(size < least_normal, subnormal, hn::ShiftLeftSame(size, shift) + rebias);
    hn::StoreU(hn::BitCast(kFloats, bits | hn::ShiftLeft<24>(code ^ size)), kFloats, values + i);
  }
  return i;
}

// The compiler vectorises this loop for each target.
void widen_bytes(const uint8_t* HWY_RESTRICT codes, int64_t count, float* HWY_RESTRICT values) {
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<int8_t>(codes[i]);
}

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {
namespace {

HWY_EXPORT(widen_halves);
HWY_EXPORT(narrow_halves);
HWY_EXPORT(widen_bytes);
HWY_EXPORT(widen_minifloats);

constexpr int64_t kChunk = 512;

bool is_half(DType type) { return type == DType::kF16 || type == DType::kBf16; }

template <class Real>
void encode_each(DType type, const Real* values, int64_t from, int64_t count, uint8_t* codes,
                 Overflow overflow) {
  for (int64_t i = from; i < count; ++i) store_code(type, codes, i, encode(type, values[i], overflow));
}

}  // namespace

const std::array<float, 256>& value_table(DType type) {
  static const auto kTables = [] {
    std::array<std::array<float, 256>, kDTypes.size()> tables{};
    for (size_t i = 0; i < kDTypes.size(); ++i) {
      if (kDTypes[i].bits > 8) continue;
      for (int code = 0; code < 256; ++code) tables[i][code] = static_cast<float>(decode(DType(i), code));
    }
    return tables;
  }();
  return kTables[static_cast<size_t>(type)];
}

void decode_run(DType type, const uint8_t* codes, int64_t count, float* values) {
  if (type == DType::kF32) {
    std::memcpy(values, codes, count * sizeof(float));
  } else if (type == DType::kS8) {
    HWY_DYNAMIC_DISPATCH(widen_bytes)(codes, count, values);
  } else if (bits_of(type) <= 8) {
    const auto& table = value_table(type);
    const bool fp8 = type >= DType::kE4m3 && type <= DType::kE5m2Fnuz;
    for (int64_t i = fp8 ? HWY_DYNAMIC_DISPATCH(widen_minifloats)(type, codes, count, values) : 0; i < count;
         ++i)
      values[i] = table[codes[i]];
  } else {
    int64_t i =
        is_half(type) ? HWY_DYNAMIC_DISPATCH(widen_halves)(type == DType::kBf16, codes, count, values) : 0;
    for (; i < count; ++i) values[i] = static_cast<float>(decode(type, load_code(type, codes, i)));
  }
}

void decode_run(DType type, const uint8_t* codes, int64_t count, double* values) {
  if (type == DType::kF64) {
    std::memcpy(values, codes, count * sizeof(double));
  } else if (type == DType::kS32) {
    for (int64_t i = 0; i < count; ++i) values[i] = static_cast<int32_t>(load_code(DType::kS32, codes, i));
  } else if (fits_f32(type)) {
    std::array<float, kChunk> narrow;
    for (int64_t at = 0; at < count; at += kChunk) {
      const int64_t part = std::min(kChunk, count - at);
      decode_run(type, codes + at * host_bytes(type), part, narrow.data());
      std::copy_n(narrow.data(), part, values + at);
    }
  } else {
    for (int64_t i = 0; i < count; ++i) values[i] = decode(type, load_code(type, codes, i));
  }
}

void encode_run(DType type, const float* values, int64_t count, uint8_t* codes, Overflow overflow) {
  const bool saturate = overflow == Overflow::kSaturate;
  int64_t done = 0;
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (type == DType::kF32 && (!saturate || std::all_of(values, values + count, is_finite))) {
    // Hosts differ in which NaN they make, so every NaN leaves as the same one.
    for (; done < count; ++done) {
      store_code(DType::kF32, codes, done,
                 std::isnan(values[done]) ? 0x7FC00000 : std::bit_cast<uint32_t>(values[done]));
    }
  } else if (is_half(type)) {
    done = HWY_DYNAMIC_DISPATCH(narrow_halves)(type == DType::kBf16, values, count, codes, saturate);
  }
  encode_each(type, values, done, count, codes, overflow);
}

void encode_run(DType type, const double* values, int64_t count, uint8_t* codes, Overflow overflow) {
  if (type != DType::kF32 && !is_half(type)) return encode_each(type, values, 0, count, codes, overflow);
  std::array<float, kChunk> narrow;
  for (int64_t at = 0; at < count; at += kChunk) {
    const int64_t part = std::min(kChunk, count - at);
    std::copy_n(values + at, part, narrow.data());
    uint8_t* to = codes + at * host_bytes(type);
    // Going by way of f32 would round twice, unless the values are f32 already.
    if (type == DType::kF32 || std::equal(narrow.data(), narrow.data() + part, values + at)) {
      encode_run(type, narrow.data(), part, to, overflow);
    } else {
      encode_each(type, values + at, 0, part, to, overflow);
    }
  }
}

}  // namespace cubesim
#endif
