#include "isa/numbers/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "base/error.h"
#include "base/invariant.h"
#include "base/text.h"
#include "isa/numbers/hif8.h"

namespace cubesim {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

uint64_t sign_bit(const DTypeInfo& format) {
  return uint64_t{1} << (format.exponent_bits + format.mantissa_bits);
}
uint64_t top_exponent(const DTypeInfo& format) {
  return sign_bit(format) - (uint64_t{1} << format.mantissa_bits);
}

uint64_t largest_code(const DTypeInfo& format) {
  if (format.encoding == Encoding::kIeee) return top_exponent(format) - 1;
  return sign_bit(format) - (format.encoding == Encoding::kOneNan ? 2 : 1);
}

// A format without NaN gives -0, as ml_dtypes does.
uint64_t nan_code(const DTypeInfo& format) {
  if (format.encoding == Encoding::kIeee)
    return top_exponent(format) | uint64_t{1} << (format.mantissa_bits - 1);
  return format.encoding == Encoding::kOneNan ? sign_bit(format) - 1 : sign_bit(format);
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

int exponent_in(const DTypeInfo& format, double value) {
  return std::max(static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023, 1 - format.bias);
}

double decode_float(const DTypeInfo& format, uint64_t code) {
  const bool negative = (code & sign_bit(format)) != 0;
  const uint64_t magnitude = code & (sign_bit(format) - 1);
  if (format.encoding == Encoding::kFnuz && negative && magnitude == 0) return kNan;
  if (magnitude > largest_code(format)) {
    if (magnitude != top_exponent(format)) return kNan;
    return negative ? -kInfinity : kInfinity;
  }
  const int field = std::max(static_cast<int>(magnitude >> format.mantissa_bits), 1);
  const uint64_t significand = magnitude - (static_cast<uint64_t>(field - 1) << format.mantissa_bits);
  const double value =
      static_cast<double>(significand) * power_of_two(field - format.bias - format.mantissa_bits);
  return negative ? -value : value;
}

uint64_t encode_float(const DTypeInfo& format, double value, Overflow overflow) {
  if (std::isnan(value)) return overflow == Overflow::kSaturate ? 0 : nan_code(format);
  const uint64_t sign = std::signbit(value) ? sign_bit(format) : 0;
  const double bounded = std::min(std::fabs(value), 0x1p200);
  const int exponent = exponent_in(format, bounded);
  // Adding 2^52 rounds to an integer, ties to even; a carry out of the mantissa steps the exponent.
  const double steps = bounded * power_of_two(format.mantissa_bits - exponent) + 0x1p52 - 0x1p52;
  const uint64_t magnitude = (static_cast<uint64_t>(exponent + format.bias - 1) << format.mantissa_bits) +
                             static_cast<uint64_t>(steps);
  if (magnitude == 0 && format.encoding == Encoding::kFnuz) return 0;
  if (magnitude <= largest_code(format)) return sign | magnitude;
  if (overflow == Overflow::kSaturate || format.encoding == Encoding::kFinite)
    return sign | largest_code(format);
  return sign | (format.encoding == Encoding::kIeee ? top_exponent(format) : nan_code(format));
}

uint64_t encode_integer(DType type, double value) {
  if (std::isnan(value)) return 0;
  const double whole = std::nearbyint(std::min(value, largest_value(type)));
  if (info(type).encoding == Encoding::kUnsigned) return static_cast<uint64_t>(std::max(whole, 0.0));
  const auto code = static_cast<int64_t>(std::max(whole, -power_of_two(bits_of(type) - 1)));
  return static_cast<uint64_t>(code) & (~uint64_t{0} >> (64 - bits_of(type)));
}

uint64_t encode_exponent(double value) {
  if (!(value > 0) || value >= 0x1.8p127) return 0xFF;
  return std::max(std::ilogb(value / 1.5) + 1 + 127, 0);
}

std::string plain_spelling(std::string_view spelling) {
  std::string plain = lower(spelling.substr(spelling.rfind('.') + 1));
  if (plain.starts_with("dt_")) plain.erase(0, 3);
  std::erase(plain, '_');
  return plain;
}

}  // namespace

std::optional<DType> find_dtype(std::string_view spelling) {
  static const auto kSpellings = [] {
    std::map<std::string, DType> spellings;
    for (size_t i = 0; i < kDTypes.size(); ++i) {
      spellings.emplace(kDTypes[i].name, DType(i));
      for (const auto& alias : split(kDTypes[i].aliases, " "))
        spellings.emplace(plain_spelling(alias), DType(i));
    }
    return spellings;
  }();
  const auto found = kSpellings.find(plain_spelling(spelling));
  return found == kSpellings.end() ? std::nullopt : std::optional(found->second);
}

DType parse_dtype(std::string_view spelling) {
  if (const auto type = find_dtype(spelling)) return *type;
  std::vector<std::string> names;
  names.reserve(kDTypes.size());
  for (const DTypeInfo& format : kDTypes) names.emplace_back(format.name);
  fail("unknown type '{}'; use one of {}", spelling, join(names));
}

double decode(DType type, uint64_t code) {
  const DTypeInfo& format = info(type);
  const int spare = std::max(64 - format.bits, 0);
  if (type == DType::kF64) return std::bit_cast<double>(code);
  if (type == DType::kF32) return std::bit_cast<float>(static_cast<uint32_t>(code));
  switch (format.encoding) {
    case Encoding::kSigned: return static_cast<double>(static_cast<int64_t>(code << spare) >> spare);
    case Encoding::kUnsigned: return static_cast<double>(code << spare >> spare);
    case Encoding::kTapered: return decode_hif8(static_cast<uint8_t>(code));
    case Encoding::kExponent: return code == 0xFF ? kNan : power_of_two(static_cast<int>(code) - 127);
    case Encoding::kComplex: broken_invariant("complex numbers are decoded part by part");
    default: return decode_float(format, code);
  }
}

uint64_t encode(DType type, double value, Overflow overflow) {
  if (type == DType::kF64) {
    if (std::isnan(value)) return overflow == Overflow::kSaturate ? 0 : nan_code(info(type));
    const double limit = overflow == Overflow::kSaturate ? std::numeric_limits<double>::max() : kInfinity;
    return std::bit_cast<uint64_t>(std::clamp(value, -limit, limit));
  }
  switch (info(type).encoding) {
    case Encoding::kSigned:
    case Encoding::kUnsigned: return encode_integer(type, value);
    case Encoding::kTapered: return encode_hif8(value, overflow == Overflow::kSaturate);
    case Encoding::kExponent: return encode_exponent(value);
    case Encoding::kComplex: broken_invariant("complex numbers are encoded part by part");
    default: return encode_float(info(type), value, overflow);
  }
}

double round_to(DType type, double value, Overflow overflow) {
  return decode(type, encode(type, value, overflow));
}

double round_stochastically(DType type, double value, uint64_t random) {
  if (!std::isfinite(value)) return value;
  const double gap = spacing_at(type, value);
  const double steps = std::fabs(value) / gap;
  const bool up = static_cast<double>(random >> 32) * 0x1p-32 < steps - std::floor(steps);
  return std::copysign((std::floor(steps) + (up ? 1 : 0)) * gap, value);
}

double largest_value(DType type) {
  const DTypeInfo& format = info(type);
  if (is_integer(type)) {
    // Past 53 bits, the largest that a double holds.
    const int bits = format.bits - (format.encoding == Encoding::kSigned ? 1 : 0);
    return power_of_two(bits) - power_of_two(std::max(bits - 53, 0));
  }
  if (type == DType::kHif8) return 32768;
  return decode(type, type == DType::kE8m0 ? 0xFE : largest_code(format));
}

double spacing_at(DType type, double value) {
  if (is_integer(type)) return 1;
  if (type == DType::kHif8) return hif8_spacing(value);
  return std::ldexp(1.0, exponent_in(info(type), value) - info(type).mantissa_bits);
}

float round_hf32(float value, int mantissa_bits, Hf32 mode) {
  if (mode == Hf32::kOff || std::isnan(value)) return value;
  const int dropped = 23 - mantissa_bits;
  if (mode == Hf32::kTruncate)
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) >> dropped << dropped);
  if (std::fabs(value) < std::numeric_limits<float>::min()) return std::copysign(0.0F, value);
  uint32_t code = std::bit_cast<uint32_t>(value) + (1U << (dropped - 1));
  if (mode == Hf32::kNearestEven) code -= 1 - (std::bit_cast<uint32_t>(value) >> dropped & 1);
  return std::bit_cast<float>(code >> dropped << dropped);
}

}  // namespace cubesim
