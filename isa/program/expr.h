// Expressions of a tile program, each an integer or a real number. They are immutable, and constants fold as
// they are built.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isa/numbers/dtype.h"
#include "isa/program/operator.h"

namespace cubesim {

class Expr {
 public:
  static constexpr int kMaxTerms = 1000;

  Expr(int64_t value = 0) : value_(value) {}  // NOLINT(google-explicit-constructor): numbers are expressions
  template <std::floating_point Real>
  Expr(Real value) = delete;  // it would lose its fraction; use Expr::real
  // An integer beside a real number is converted. Refuses a real number where only an integer will do.
  Expr(Operator op, std::vector<Expr> operands);
  static Expr real(double value);
  static Expr of_register(int64_t bits, bool is_real);
  static Expr variable(std::string name, bool is_real = false);

  bool is_real() const { return is_real_; }
  // As a register holds it: for a real number, the bits of its f64.
  std::optional<int64_t> constant() const { return node_ ? std::nullopt : std::optional(value_); }
  bool is(int64_t value) const { return !is_real_ && constant() == value; }
  // Whether its outermost operation can stop a block: by a zero divisor, or by an element that is not there.
  bool can_fault_here() const;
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
  bool is_real_ = false;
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

// The low `bits` of an integer, extended by its sign or by zeros.
inline Expr wrap_signed(const Expr& value, const Expr& bits) {
  return {Operator::kWrapSigned, {value, bits}};
}
inline Expr wrap_unsigned(const Expr& value, const Expr& bits) {
  return {Operator::kWrapUnsigned, {value, bits}};
}
// Toward zero. It saturates, and a NaN gives 0.
inline Expr integer_of(const Expr& value) { return {Operator::kToInteger, {value}}; }
inline Expr real_of(const Expr& value) { return {Operator::kToF64, {value}}; }
// An integer or a real number, rounded once to f64, f32, f16 or bf16. Refuses any other type.
Expr rounded_to(DType type, const Expr& value);
// Unlike `0 - value`, this turns a real 0 into -0.
inline Expr negated(const Expr& value) { return (value.is_real() ? Expr::real(-0.0) : Expr(0)) - value; }
// `array` is a variable with the array's name and the type of its elements.
inline Expr element_of(const Expr& array, const Expr& index) { return {Operator::kElement, {array, index}}; }

// Fails unless it is one.
void require_integer(const Expr& value);

}  // namespace cubesim
