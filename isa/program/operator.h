// The operators of expressions, and what they make of 64-bit registers. A real number is the bits of its f64.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cubesim {

enum class Operator : uint8_t {
  kOr,
  kAnd,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kMin,
  kMax,
  kCeilDiv,
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  kSelect,
  kWrapSigned,
  kWrapUnsigned,
  // These take one operand.
  kToInteger,
  kToF64,
  kToF32,
  kToF16,
  kToBf16,
  kSqrt,
  // Of a local array, at an index. Only the interpreter can work it out.
  kElement,
};
inline const std::vector<std::string> kOperatorNames = {
    "||",      "&&",     "==",      "!=",         "<",           "<=",     ">",      ">=",
    "+",       "-",      "*",       "/",          "%",           "min",    "max",    "ceil_div",
    "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right", "select", "signed", "unsigned",
    "int",     "f64",    "f32",     "f16",        "bf16",        "sqrt",   "[]"};

// Higher binds tighter; 0 for those written as functions.
int precedence(Operator op);
constexpr size_t arity(Operator op) {
  if (op == Operator::kSelect) return 3;
  return op >= Operator::kToInteger && op <= Operator::kSqrt ? 1 : 2;
}
constexpr bool divides(Operator op) {
  return op == Operator::kDivide || op == Operator::kRemainder || op == Operator::kCeilDiv;
}

// For an operator whose first operand is a real number. Every NaN that it makes has the same bits.
int64_t apply_to_reals(Operator op, int64_t a, int64_t b);
// For a wrap, or the conversion of an integer.
int64_t convert_integer(Operator op, int64_t a, int64_t b);

// 64-bit arithmetic that wraps; division truncates. The caller rules out a zero divisor.
inline int64_t apply(Operator op, int64_t a, int64_t b, int64_t c) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const auto wrap = [](uint64_t bits) { return static_cast<int64_t>(bits); };
  switch (op) {
    case Operator::kOr: return a != 0 || b != 0;
    case Operator::kAnd: return a != 0 && b != 0;
    case Operator::kEqual: return a == b;
    case Operator::kNotEqual: return a != b;
    case Operator::kLess: return a < b;
    case Operator::kLessEqual: return a <= b;
    case Operator::kGreater: return a > b;
    case Operator::kGreaterEqual: return a >= b;
    case Operator::kAdd: return wrap(x + y);
    case Operator::kSubtract: return wrap(x - y);
    case Operator::kMultiply: return wrap(x * y);
    case Operator::kDivide: return b == -1 ? wrap(-x) : a / b;
    case Operator::kRemainder: return b == -1 ? 0 : a % b;
    case Operator::kMin: return a < b ? a : b;
    case Operator::kMax: return a < b ? b : a;
    case Operator::kCeilDiv: return b == -1 ? wrap(-x) : a / b + (a % b != 0 && (a < 0) == (b < 0));
    case Operator::kBitAnd: return a & b;
    case Operator::kBitOr: return a | b;
    case Operator::kBitXor: return a ^ b;
    case Operator::kShiftLeft: return wrap(x << (y & 63));
    case Operator::kShiftRight: return a >> (y & 63);
    case Operator::kSelect: return a != 0 ? b : c;
    default: return convert_integer(op, a, b);
  }
}

}  // namespace cubesim
