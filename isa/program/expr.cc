#include "isa/program/expr.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

bool is_condition(const Expr& expr) {
  return !expr.operands().empty() && expr.op() <= Operator::kGreaterEqual;
}

std::optional<Expr> simplified(Operator op, const std::vector<Expr>& operands) {
  const Expr& a = operands[0];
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

int precedence(Operator op) {
  if (op >= Operator::kMin) return 0;
  if (op >= Operator::kMultiply) return 5;
  if (op >= Operator::kAdd) return 4;
  return std::min(static_cast<int>(op) + 1, 3);
}

Expr::Expr(Operator op, std::vector<Expr> operands) {
  if (auto simple = simplified(op, operands)) {
    *this = *std::move(simple);
    return;
  }
  int terms = 1;
  for (const Expr& operand : operands) terms += operand.terms();
  if (terms > kMaxTerms) fail("an expression has more than {} terms; name parts of it with `let`", kMaxTerms);
  node_ = std::make_shared<Node>(Node{op, {}, std::move(operands), terms});
}

Expr Expr::variable(std::string name) {
  Expr expr;
  expr.node_ = std::make_shared<Node>(Node{Operator::kAdd, std::move(name), {}, 1});
  return expr;
}

const std::vector<Expr>& Expr::operands() const {
  static const std::vector<Expr> kNone;
  return node_ ? node_->operands : kNone;
}

bool Expr::operator==(const Expr& other) const {
  if (!node_ || !other.node_) return constant() == other.constant();
  return node_ == other.node_ ||
         (op() == other.op() && name() == other.name() && operands() == other.operands());
}

std::string Expr::text(int context_precedence) const {
  if (!node_) return value_ == INT64_MIN ? "0x8000000000000000" : std::to_string(value_);
  if (is_variable()) return name();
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

}  // namespace cubesim
