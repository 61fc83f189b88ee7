// Integer expressions of a tile program. They are immutable, and constants fold as they are built.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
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
};
inline const std::vector<std::string> kOperatorNames = {
    "||",      "&&",     "==",      "!=",         "<",           "<=",    ">",   ">=",
    "+",       "-",      "*",       "/",          "%",           "min",   "max", "ceil_div",
    "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right", "select"};

// Higher binds tighter; 0 for those written as functions.
int precedence(Operator op);
constexpr size_t arity(Operator op) { return op == Operator::kSelect ? 3 : 2; }
constexpr bool divides(Operator op) {
  return op == Operator::kDivide || op == Operator::kRemainder || op == Operator::kCeilDiv;
}

// 64-bit arithmetic that wraps; division truncates. The caller rules out a zero divisor.
constexpr int64_t apply(Operator op, int64_t a, int64_t b, int64_t c) {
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
  }
  return 0;
}

class Expr {
 public:
  static constexpr int kMaxTerms = 1000;

  Expr(int64_t value = 0) : value_(value) {}  // NOLINT(google-explicit-constructor): numbers are expressions
  Expr(Operator op, std::vector<Expr> operands);
  static Expr variable(std::string name);

  std::optional<int64_t> constant() const { return node_ ? std::nullopt : std::optional(value_); }
  bool is(int64_t value) const { return constant() == value; }
  bool is_variable() const { return node_ && node_->operands.empty(); }
  const std::string& name() const { return node_->name; }
  Operator op() const { return node_->op; }
  const std::vector<Expr>& operands() const;
  int terms() const { return node_ ? node_->terms : 1; }
  bool operator==(const Expr& other) const;
  std::string text(int context_precedence = 0) const;

  // The same expression with each variable replaced by value_of(name).
  template <class ValueOf>
  Expr substitute(ValueOf&& value_of) const {
    if (!node_) return *this;
    if (is_variable()) return value_of(name());
    std::vector<Expr> replaced;
    for (const Expr& operand : operands()) replaced.push_back(operand.substitute(value_of));
    return {op(), std::move(replaced)};
  }

 private:
  struct Node {
    Operator op;
    std::string name;
    std::vector<Expr> operands;
    int terms;
  };
  int64_t value_ = 0;
  std::shared_ptr<const Node> node_;
};

inline Expr operator+(const Expr& a, const Expr& b) { return {Operator::kAdd, {a, b}}; }
inline Expr operator-(const Expr& a, const Expr& b) { return {Operator::kSubtract, {a, b}}; }
inline Expr operator*(const Expr& a, const Expr& b) { return {Operator::kMultiply, {a, b}}; }
inline Expr operator/(const Expr& a, const Expr& b) { return {Operator::kDivide, {a, b}}; }
inline Expr operator%(const Expr& a, const Expr& b) { return {Operator::kRemainder, {a, b}}; }
inline Expr equal(const Expr& a, const Expr& b) { return {Operator::kEqual, {a, b}}; }
inline Expr differs(const Expr& a, const Expr& b) { return {Operator::kNotEqual, {a, b}}; }
inline Expr less(const Expr& a, const Expr& b) { return {Operator::kLess, {a, b}}; }
inline Expr at_least(const Expr& a, const Expr& b) { return {Operator::kGreaterEqual, {a, b}}; }
inline Expr both(const Expr& a, const Expr& b) { return {Operator::kAnd, {a, b}}; }
inline Expr either(const Expr& a, const Expr& b) { return {Operator::kOr, {a, b}}; }
inline Expr smaller(const Expr& a, const Expr& b) { return {Operator::kMin, {a, b}}; }
inline Expr larger(const Expr& a, const Expr& b) { return {Operator::kMax, {a, b}}; }
inline Expr divide_up(const Expr& a, const Expr& b) { return {Operator::kCeilDiv, {a, b}}; }
inline Expr select(const Expr& when, const Expr& a, const Expr& b) {
  return {Operator::kSelect, {when, a, b}};
}

}  // namespace cubesim
