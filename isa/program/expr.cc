#include "isa/program/expr.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

bool is_condition(const Expr& expr) {
  return !expr.operands().empty() && expr.op() <= Operator::kGreaterEqual;
}

bool takes_reals(Operator op) { return (op >= Operator::kEqual && op <= Operator::kMax) || arity(op) == 1; }

// Gives the operands the types that the operator works on. Returns whether its result is a real number.
bool settle_types(Operator op, std::vector<Expr>& operands) {
  if (op == Operator::kElement) {
    if (!operands[0].is_variable()) fail("only an array has elements; write its name before the '['");
    require_integer(operands[1]);
    return operands[0].is_real();
  }
  if (op == Operator::kSelect) require_integer(operands[0]);
  const bool any_real = op == Operator::kSqrt || std::ranges::any_of(operands, &Expr::is_real);
  if (!any_real) return op >= Operator::kToF64;
  if (op != Operator::kSelect && !takes_reals(op)) std::ranges::for_each(operands, require_integer);
  for (size_t i = op == Operator::kSelect ? 1 : 0; i < operands.size(); ++i) {
    if (!operands[i].is_real()) operands[i] = real_of(operands[i]);
  }
  return op > Operator::kGreaterEqual && op != Operator::kToInteger;
}

// The identities of integers do not hold for NaN and -0, so these fold only when they are constant.
std::optional<Expr> simplified_real(Operator op, const Expr& a, const Expr& b, bool gives_real) {
  if (op == (a.is_real() ? Operator::kToF64 : Operator::kToInteger)) return a;
  if (op == Operator::kElement || !a.constant() || !b.constant()) return std::nullopt;
  const auto fold = a.is_real() ? apply_to_reals : convert_integer;
  return Expr::of_register(fold(op, *a.constant(), *b.constant()), gives_real);
}

std::string real_text(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::optional<Expr> simplified(Operator op, const std::vector<Expr>& operands, bool gives_real) {
  const Expr& a = operands[0];
  if (a.is_real() || arity(op) == 1 || op == Operator::kElement)
    return simplified_real(op, a, operands.back(), gives_real);
  const Expr& b = operands[1];
  if (op == Operator::kSelect) {
    if (b == operands[2]) return b;
    return a.constant() ? std::optional(operands[a.is(0) ? 2 : 1]) : std::nullopt;
  }
  if (divides(op) && b.is(0)) return std::nullopt;  // a fault only if it is ever executed
  if (a.constant() && b.constant()) return apply(op, *a.constant(), *b.constant(), 0);
  const auto without = [&](int64_t identity) -> std::optional<Expr> {
    if (b.is(identity)) return a;
    return a.is(identity) ? std::optional(b) : std::nullopt;
  };
  switch (op) {
    case Operator::kAdd: return without(0);
    case Operator::kMultiply: return a.is(0) || b.is(0) ? Expr(0) : without(1);
    case Operator::kSubtract:
      return a == b ? std::optional(Expr(0)) : (b.is(0) ? std::optional(a) : std::nullopt);
    case Operator::kDivide:
    case Operator::kCeilDiv: return b.is(1) ? std::optional(a) : std::nullopt;
    case Operator::kWrapSigned:
    case Operator::kWrapUnsigned: return b.is(64) ? std::optional(a) : std::nullopt;
    case Operator::kRemainder: return b.is(1) ? std::optional(Expr(0)) : std::nullopt;
    case Operator::kEqual: return a == b ? std::optional(Expr(1)) : std::nullopt;
    case Operator::kAnd:
      if (a.is(0) || b.is(0)) return Expr(0);
      return is_condition(a) || is_condition(b) ? without(1) : std::nullopt;
    case Operator::kOr:
      if (a.is(1) || b.is(1)) return Expr(1);
      return is_condition(a) || is_condition(b) ? without(0) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

Expr::Expr(Operator op, std::vector<Expr> operands) : is_real_(settle_types(op, operands)) {
  if (auto simple = simplified(op, operands, is_real_)) {
    *this = *std::move(simple);
    return;
  }
  int terms = 1;
  for (const Expr& operand : operands) terms += operand.terms();
  if (terms > kMaxTerms) fail("an expression has more than {} terms; name parts of it with `let`", kMaxTerms);
  node_ = std::make_shared<Node>(Node{op, {}, std::move(operands), terms});
}

Expr Expr::real(double value) {
  return of_register(
      std::bit_cast<int64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value), true);
}

Expr Expr::of_register(int64_t bits, bool is_real) {
  Expr expr(bits);
  expr.is_real_ = is_real;
  return expr;
}

bool Expr::can_fault_here() const {
  if (operands().empty()) return false;
  return op() == Operator::kElement ||
         (divides(op()) && !is_real_ && operands()[1].constant().value_or(0) == 0);
}

Expr Expr::variable(std::string name, bool is_real) {
  Expr expr = of_register(0, is_real);
  expr.node_ = std::make_shared<Node>(Node{Operator::kAdd, std::move(name), {}, 1});
  return expr;
}

const std::vector<Expr>& Expr::operands() const {
  static const std::vector<Expr> kNone;
  return node_ ? node_->operands : kNone;
}

bool Expr::operator==(const Expr& other) const {
  if (is_real_ != other.is_real_) return false;
  if (!node_ || !other.node_) return constant() == other.constant();
  return node_ == other.node_ ||
         (op() == other.op() && name() == other.name() && operands() == other.operands());
}

std::string Expr::text(int context_precedence) const {
  if (!node_ && is_real_) return real_text(std::bit_cast<double>(value_));
  if (!node_) return value_ == INT64_MIN ? "0x8000000000000000" : std::to_string(value_);
  if (is_variable()) return name();
  if (op() == Operator::kElement) return fmt::format("{}[{}]", operands()[0].name(), operands()[1].text());
  const std::string& symbol = kOperatorNames[static_cast<size_t>(op())];
  const int own = precedence(op());
  if (own == 0) {
    std::vector<std::string> parts;
    for (const Expr& operand : operands()) parts.push_back(operand.text());
    return fmt::format("{}({})", symbol, join(parts));
  }
  const std::string bare =
      fmt::format("{} {} {}", operands()[0].text(own), symbol, operands()[1].text(own + 1));
  return own < context_precedence ? "(" + bare + ")" : bare;
}

Expr rounded_to(DType type, const Expr& value) {
  switch (type) {
    case DType::kF64: return real_of(value);
    case DType::kF32: return {Operator::kToF32, {value}};
    case DType::kF16: return {Operator::kToF16, {value}};
    case DType::kBf16: return {Operator::kToBf16, {value}};
    default: fail("a scalar cannot be rounded to {}; use f64, f32, f16 or bf16", name_of(type));
  }
}

void require_integer(const Expr& value) {
  if (value.is_real())
    fail("{0} is a real number, and an integer is needed here; write int({0})", value.text());
}

}  // namespace cubesim
