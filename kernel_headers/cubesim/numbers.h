// The number types that kernels have beside C++'s own, and the simulator's name for each.
#pragma once

#include <type_traits>

#include "cubesim/engine.h"

namespace cubesim::cxx {

// A 16-bit IEEE format. Arithmetic is done in float. The host compilers' own types are not on every target.
template <int kMantissa>
struct Float16 {
  uint16_t bits;

  Float16() = default;
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  constexpr Float16(Number value) : bits(nearest(static_cast<double>(value))) {}
  template <int kOther>
  constexpr explicit Float16(Float16<kOther> value) : bits(nearest(static_cast<float>(value))) {}

  constexpr operator float() const {
    const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16, size = bits & 0x7fff;
    if constexpr (kBias == 127) return __builtin_bit_cast(float, sign | size << 16);
    const uint32_t widened = sign | size << (23 - kMantissa);
    if (size >= kInfinity) return __builtin_bit_cast(float, widened | 0x7f800000);
    return __builtin_bit_cast(float, widened) * 0x1p112f;  // the difference of the biases
  }

  constexpr Float16& operator+=(float other) { return *this = *this + other; }
  constexpr Float16& operator-=(float other) { return *this = *this - other; }
  constexpr Float16& operator*=(float other) { return *this = *this * other; }
  constexpr Float16& operator/=(float other) { return *this = *this / other; }

 private:
  static constexpr int kBias = (1 << (14 - kMantissa)) - 1;
  static constexpr uint32_t kInfinity = 0x7fff >> kMantissa << kMantissa;

  // Ties go to even.
  static constexpr uint16_t nearest(double value) {
    const auto wide = __builtin_bit_cast(uint64_t, value);
    const uint64_t sign = wide >> 63 << 15;
    const int exponent = static_cast<int>(wide >> 52 & 0x7ff) - 1023 + kBias;
    if (value != value) return sign | kInfinity | 1 << (kMantissa - 1);
    if (exponent > 2 * kBias) return sign | kInfinity;
    if (exponent < -kMantissa) return sign;
    const uint64_t significand = (wide & ((1ull << 52) - 1)) | 1ull << 52;
    const int dropped = 52 - kMantissa + (exponent < 1 ? 1 - exponent : 0);
    const uint64_t kept =
        (significand + (1ull << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    // The leading bit of `kept` adds one to the exponent, and a carry out of it one more.
    return sign | ((exponent < 1 ? 0 : (exponent - 1) << kMantissa) + kept);
  }
};

// A format of one byte.
template <Type kType>
struct Float8 {
  uint8_t bits;

  Float8() = default;
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Float8(Number value) : bits(cubesim_engine->encode(kType, static_cast<double>(value))) {}
  operator float() const { return cubesim_engine->decode(kType, bits); }
};

// A byte that holds two 4-bit elements.
template <Type kType>
struct Nibbles {
  uint8_t bits;
};

}  // namespace cubesim::cxx

using half = cubesim::cxx::Float16<10>;
using bfloat16_t = cubesim::cxx::Float16<7>;
using float32_t = float;
using float8_e4m3_t = cubesim::cxx::Float8<cubesim::cxx::Type::kE4m3>;
using float8_e5m2_t = cubesim::cxx::Float8<cubesim::cxx::Type::kE5m2>;
using float8_e8m0_t = cubesim::cxx::Float8<cubesim::cxx::Type::kE8m0>;
using hifloat8_t = cubesim::cxx::Float8<cubesim::cxx::Type::kHif8>;
using float4_e2m1x2_t = cubesim::cxx::Nibbles<cubesim::cxx::Type::kE2m1>;
using float4_e1m2x2_t = cubesim::cxx::Nibbles<cubesim::cxx::Type::kE1m2>;
using int4b_t = cubesim::cxx::Nibbles<cubesim::cxx::Type::kS4>;

namespace cubesim::cxx {

template <class T, class = void>
struct TypeOf {};
template <Type kType>
using TypeIs = std::integral_constant<Type, kType>;
template <>
struct TypeOf<double> : TypeIs<Type::kF64> {};
template <>
struct TypeOf<float> : TypeIs<Type::kF32> {};
template <>
struct TypeOf<half> : TypeIs<Type::kF16> {};
template <>
struct TypeOf<bfloat16_t> : TypeIs<Type::kBf16> {};
template <Type kType>
struct TypeOf<Float8<kType>> : TypeIs<kType> {};
template <Type kType>
struct TypeOf<Nibbles<kType>> : TypeIs<kType> {};
template <class T>
struct TypeOf<T, std::enable_if_t<std::is_integral_v<T>>>
    : TypeIs<sizeof(T) == 1   ? (std::is_signed_v<T> ? Type::kS8 : Type::kU8)
             : sizeof(T) == 2 ? (std::is_signed_v<T> ? Type::kS16 : Type::kU16)
             : sizeof(T) == 4 ? (std::is_signed_v<T> ? Type::kS32 : Type::kU32)
                              : (std::is_signed_v<T> ? Type::kS64 : Type::kU64)> {};

template <class T>
inline constexpr Type type_of = TypeOf<std::remove_cv_t<T>>::value;

// Whether type_of<T> exists.
template <class T, class = void>
inline constexpr bool is_number = false;
template <class T>
inline constexpr bool is_number<T, std::void_t<decltype(TypeOf<std::remove_cv_t<T>>::value)>> = true;

constexpr int bits_of(Type type) {
  switch (type) {
    case Type::kF64:
    case Type::kS64:
    case Type::kU64: return 64;
    case Type::kF32:
    case Type::kS32:
    case Type::kU32: return 32;
    case Type::kF16:
    case Type::kBf16:
    case Type::kS16:
    case Type::kU16: return 16;
    case Type::kE2m1:
    case Type::kE1m2:
    case Type::kS4:
    case Type::kU4: return 4;
    default: return 8;
  }
}

// A setting that holds a kernel's number: an integer as it is, and anything else as a real number.
template <class T>
constexpr Field number(const char* name, T value) {
  if constexpr (std::is_integral_v<T>) {
    return {name, value};
  } else {
    return {name, static_cast<double>(value)};
  }
}

}  // namespace cubesim::cxx
