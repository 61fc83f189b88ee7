#include "isa/program/operator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/invariant.h"
#include "isa/numbers/dtype.h"

namespace cubesim {
namespace {

// Hosts differ in the sign of a new NaN.
int64_t register_of(double value) {
  return std::bit_cast<int64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value);
}

int64_t toward_zero(double value) {
  if (std::isnan(value)) return 0;
  return value >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(value, -0x1p63));
}

// A NaN wins, and -0 is less than 0.
double lesser(double x, double y) {
  if (std::isnan(x) || std::isnan(y)) return x + y;
  return x < y || (x == y && std::signbit(x)) ? x : y;
}

// The bits that an f64 has no room for become one low bit, so that a later rounding is the only one.
double without_rounding(int64_t value) {
  constexpr int64_t kExact = int64_t{1} << 53;
  constexpr int64_t kLowBits = (1 << 11) - 1;
  if ((value > -kExact && value < kExact) || (value & kLowBits) == 0) return static_cast<double>(value);
  return static_cast<double>((value & ~kLowBits) | (kLowBits + 1));
}

int64_t wrapped(int64_t value, int64_t bits, bool is_signed) {
  if (bits <= 0) return 0;
  const int64_t spare = std::max<int64_t>(64 - bits, 0);
  const uint64_t raised = static_cast<uint64_t>(value) << spare;
  return is_signed ? static_cast<int64_t>(raised) >> spare : static_cast<int64_t>(raised >> spare);
}

}  // namespace

int precedence(Operator op) {
  if (op >= Operator::kMin) return 0;
  if (op >= Operator::kMultiply) return 5;
  if (op >= Operator::kAdd) return 4;
  return std::min(static_cast<int>(op) + 1, 3);
}

int64_t apply_to_reals(Operator op, int64_t a, int64_t b) {
  const auto x = std::bit_cast<double>(a);
  const auto y = std::bit_cast<double>(b);
  switch (op) {
    case Operator::kEqual: return x == y;
    case Operator::kNotEqual: return x != y;
    case Operator::kLess: return x < y;
    case Operator::kLessEqual: return x <= y;
    case Operator::kGreater: return x > y;
    case Operator::kGreaterEqual: return x >= y;
    case Operator::kAdd: return register_of(x + y);
    case Operator::kSubtract: return register_of(x - y);
    case Operator::kMultiply: return register_of(x * y);
    case Operator::kDivide: return register_of(x / y);
    case Operator::kRemainder: return register_of(std::fmod(x, y));
    case Operator::kMin: return register_of(lesser(x, y));
    case Operator::kMax: return register_of(-lesser(-x, -y));
    case Operator::kToInteger: return toward_zero(x);
    case Operator::kToF32: return register_of(round_to(DType::kF32, x));
    case Operator::kToF16: return register_of(round_to(DType::kF16, x));
    case Operator::kToBf16: return register_of(round_to(DType::kBf16, x));
    case Operator::kSqrt: return register_of(std::sqrt(x));
    default: broken_invariant("an expression gives real numbers only to the operators that take them");
  }
}

int64_t convert_integer(Operator op, int64_t a, int64_t b) {
  if (op == Operator::kWrapSigned || op == Operator::kWrapUnsigned)
    return wrapped(a, b, op == Operator::kWrapSigned);
  if (op == Operator::kToF64) return register_of(static_cast<double>(a));
  return apply_to_reals(op, register_of(without_rounding(a)), 0);
}

}  // namespace cubesim
