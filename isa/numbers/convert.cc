#include "isa/numbers/convert.h"

#include <algorithm>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/numbers/convert.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "isa/numbers/widen_lanes.h"

// Each kernel converts whole vectors and returns how many elements that was.
HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {

constexpr hn::Rebind<uint16_t, decltype(kWords)> kHalves;

template <class Lanes>
int64_t widen_with(Lanes decoded, const uint8_t* codes, int64_t count, float* values) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(kFloats));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) hn::StoreU(decoded(codes, i), kFloats, values + i);
  return i;
}

int64_t widen_run(DType type, const uint8_t* codes, int64_t count, float* values) {
  int64_t done = 0;
  if (has_lanes(type))
    with_lanes_of(type, [&](auto lanes) { done = widen_with(lanes, codes, count, values); });
  return done;
}

// Drops the low bits, rounding ties to even.
template <int kDropped, class Words>
Words round_off(Words bits) {
  const auto odd = hn::ShiftRight<kDropped>(bits) & hn::Set(kWords, 1);
  return hn::ShiftRight<kDropped>(bits + odd + hn::Set(kWords, (1 << (kDropped - 1)) - 1));
}

// Highway's own conversions round wrongly on some targets, so this uses its integer operations.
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

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {
namespace {

HWY_EXPORT(widen_run);
HWY_EXPORT(narrow_halves);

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
    return;
  }
  for (int64_t i = HWY_DYNAMIC_DISPATCH(widen_run)(type, codes, count, values); i < count; ++i) {
    values[i] = bits_of(type) <= 8 ? value_table(type)[codes[i]]
                                   : static_cast<float>(decode(type, load_code(type, codes, i)));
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
