// The number formats, and exact conversion of one value to and from each.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace cubesim {

enum class DType : uint8_t {
  kF64,
  kF32,
  kF16,
  kBf16,
  kE4m3,
  kE5m2,
  kE4m3Fnuz,
  kE5m2Fnuz,
  kHif8,
  kE2m3,
  kE3m2,
  kE2m1,
  kE1m2,
  kE8m0,
  kS64,
  kS32,
  kS16,
  kS8,
  kS4,
  kU64,
  kU32,
  kU16,
  kU8,
  kU4,
  kC64,
  kC128,
};

enum class Encoding : uint8_t {
  kIeee,      // infinities and NaNs in the top exponent
  kOneNan,    // no infinity; all ones is NaN
  kFnuz,      // no infinity; the code of -0 is NaN
  kFinite,    // neither
  kTapered,   // HiF8
  kExponent,  // E8M0
  kSigned,
  kUnsigned,
  kComplex,
};

struct DTypeInfo {
  std::string_view name;
  int bits;  // in GM and in the buffers; an FP6 takes a byte
  Encoding encoding;
  int exponent_bits;
  int mantissa_bits;
  int bias;
  std::string_view aliases;
};

// In the order of DType.
inline constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {"f64", 64, Encoding::kIeee, 11, 52, 1023, "float64 fp64 double"},
    {"f32", 32, Encoding::kIeee, 8, 23, 127, "float32 fp32 float single"},
    {"f16", 16, Encoding::kIeee, 5, 10, 15, "float16 fp16 half"},
    {"bf16", 16, Encoding::kIeee, 8, 7, 127, "bfloat16"},
    {"e4m3", 8, Encoding::kOneNan, 4, 3, 7, "float8_e4m3fn f8e4m3fn fp8e4m3 f8e4m3 e4m3fn fp8e4m3fn"},
    {"e5m2", 8, Encoding::kIeee, 5, 2, 15, "float8_e5m2 f8e5m2 fp8e5m2"},
    {"e4m3fnuz", 8, Encoding::kFnuz, 4, 3, 8, "float8_e4m3fnuz f8e4m3fnuz float8_143"},
    {"e5m2fnuz", 8, Encoding::kFnuz, 5, 2, 16, "float8_e5m2fnuz f8e5m2fnuz float8_152"},
    {"hif8", 8, Encoding::kTapered, 0, 0, 0, "hifloat8 hf8"},
    {"e2m3", 8, Encoding::kFinite, 2, 3, 1, "float6_e2m3fn f6e2m3fn f6e2m3 fp6e2m3"},
    {"e3m2", 8, Encoding::kFinite, 3, 2, 3, "float6_e3m2fn f6e3m2fn f6e3m2 fp6e3m2"},
    {"e2m1", 4, Encoding::kFinite, 2, 1, 1,
     "float4_e2m1fn f4e2m1fn fp4e2m1 fp4e2m1x2 f4e2m1x2 float4_e2m1fn_x2 f4"},
    {"e1m2", 4, Encoding::kFinite, 1, 2, 1, "fp4e1m2 fp4e1m2x2 f4e1m2x2 float4_e1m2"},
    {"e8m0", 8, Encoding::kExponent, 8, 0, 127, "float8_e8m0fnu f8e8m0fnu f8e8m0 fp8e8m0"},
    {"s64", 64, Encoding::kSigned, 0, 0, 0, "int64 i64 si64"},
    {"s32", 32, Encoding::kSigned, 0, 0, 0, "int32 i32 si32 int"},
    {"s16", 16, Encoding::kSigned, 0, 0, 0, "int16 i16 si16"},
    {"s8", 8, Encoding::kSigned, 0, 0, 0, "int8 i8 si8"},
    {"s4", 4, Encoding::kSigned, 0, 0, 0, "int4 i4 si4"},
    {"u64", 64, Encoding::kUnsigned, 0, 0, 0, "uint64 ui64"},
    {"u32", 32, Encoding::kUnsigned, 0, 0, 0, "uint32 ui32"},
    {"u16", 16, Encoding::kUnsigned, 0, 0, 0, "uint16 ui16"},
    {"u8", 8, Encoding::kUnsigned, 0, 0, 0, "uint8 ui8"},
    {"u4", 4, Encoding::kUnsigned, 0, 0, 0, "uint4 ui4"},
    {"c64", 64, Encoding::kComplex, 8, 23, 127, "complex64 cfloat"},
    {"c128", 128, Encoding::kComplex, 11, 52, 1023, "complex128 cdouble"},
});

constexpr const DTypeInfo& info(DType type) { return kDTypes[static_cast<size_t>(type)]; }
constexpr std::string_view name_of(DType type) { return info(type).name; }
constexpr int bits_of(DType type) { return info(type).bits; }
// Host arrays give a 4-bit element a byte of its own.
constexpr int64_t host_bytes(DType type) { return (bits_of(type) + 7) / 8; }
constexpr Bytes packed_size(DType type, int64_t elements) {
  return Bytes(ceil_div(elements * bits_of(type), 8));
}
constexpr bool is_integer(DType type) {
  return info(type).encoding == Encoding::kSigned || info(type).encoding == Encoding::kUnsigned;
}
constexpr bool is_complex(DType type) { return info(type).encoding == Encoding::kComplex; }
constexpr bool is_small_float(DType type) { return bits_of(type) <= 8 && !is_integer(type); }
constexpr DType real_part(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::kC64 ? DType::kF32 : DType::kF64;
}

// Takes the NumPy, PyTorch, MLIR and PyPTO spellings, in any letter case.
std::optional<DType> find_dtype(std::string_view spelling);
DType parse_dtype(std::string_view spelling);

// kSaturate gives the largest finite value for an overflow or an infinity, and 0 for a NaN.
enum class Overflow : uint8_t { kPropagate, kSaturate };

double decode(DType type, uint64_t code);
// Rounds to nearest: ties go to even, but away from zero in HiF8. Integers always saturate.
uint64_t encode(DType type, double value, Overflow overflow = Overflow::kPropagate);
double round_to(DType type, double value, Overflow overflow = Overflow::kPropagate);
// Rounds up with a probability equal to the discarded fraction.
double round_stochastically(DType type, double value, uint64_t random);

double largest_value(DType type);
// The gap between neighbouring values at this magnitude.
double spacing_at(DType type, double value);

enum class Hf32 : uint8_t { kOff, kNearestEven, kNearestAway, kTruncate };
// Keeps `mantissa_bits` of an f32's 23. Rounding flushes a subnormal to zero; truncating is a bare mask.
float round_hf32(float value, int mantissa_bits, Hf32 mode);

}  // namespace cubesim
