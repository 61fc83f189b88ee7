#include "isa/numbers/hif8.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace cubesim {
namespace {

constexpr uint8_t kSign = 0x80;
constexpr uint8_t kNanCode = 0x80;
constexpr uint8_t kInfinityCode = 0x6F;
constexpr uint8_t kLargestCode = 0x6E;

// Reads the infinity's code as the 49152 that its fields spell.
double magnitude_of(int code) {
  if (code == 0) return 0;
  if (code < 0x08) return std::ldexp(1.0, code - 23);
  if (code < 0x10) return 1 + (code & 7) / 8.0;
  const int exponent_bits = code >> 5;  // the prefix, for 01, 10 and 11; none for 001
  const int mantissa_bits = std::min(4 - exponent_bits, 3);
  const int size = 1 << exponent_bits | (code >> mantissa_bits & ((1 << exponent_bits) - 1));
  const bool negative = (code >> (exponent_bits + mantissa_bits) & 1) != 0;
  return std::ldexp(1 + std::ldexp(code & ((1 << mantissa_bits) - 1), -mantissa_bits),
                    negative ? -size : size);
}

using Step = std::pair<double, uint8_t>;

// The neighbouring steps that enclose a magnitude.
std::pair<Step, Step> bracket(double magnitude) {
  static const auto kLadder = [] {
    std::array<Step, 128> ladder;
    for (int code = 0; code < 128; ++code) ladder[code] = {magnitude_of(code), code};
    std::ranges::sort(ladder);
    return ladder;
  }();
  const auto* above = std::upper_bound(kLadder.begin() + 1, kLadder.end() - 1, Step{magnitude, 0xFF});
  return {above[-1], *above};
}

}  // namespace

double decode_hif8(uint8_t code) {
  if (code == kNanCode) return std::numeric_limits<double>::quiet_NaN();
  const int low = code & ~kSign;
  const double magnitude = low == kInfinityCode ? std::numeric_limits<double>::infinity() : magnitude_of(low);
  return (code & kSign) != 0 ? -magnitude : magnitude;
}

uint8_t encode_hif8(double value, bool saturate) {
  if (std::isnan(value)) return saturate ? 0 : kNanCode;
  const double magnitude = std::fabs(value);
  if (magnitude < 0x1.8p-23) return 0;  // the vendor's reference flushes here, not at the midpoint
  const auto [below, above] = bracket(magnitude);
  uint8_t code = magnitude >= (below.first + above.first) / 2 ? above.second : below.second;
  if (code == kInfinityCode && saturate) code = kLargestCode;
  return value < 0 ? code | kSign : code;
}

double hif8_spacing(double value) {
  const auto [below, above] = bracket(std::fabs(value));
  return above.first - below.first;
}

}  // namespace cubesim
