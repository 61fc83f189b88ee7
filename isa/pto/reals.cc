// .pto's scalar floats. Each result is rounded to its type.
#include "isa/pto/reals.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "isa/numbers/convert.h"
#include "isa/pto/integers.h"
#include "isa/pto/ops.h"

namespace cubesim::pto {
namespace {

// The type's spelling after the first ':', or after `to`.
std::string_view type_after(const Operation& op, std::string_view word) {
  const auto found = std::ranges::find_if(op.tokens, [&](const Token& token) { return token.is(word); });
  if (found == op.tokens.end() || found + 1 == op.tokens.end())
    fail("{} lacks its type after '{}'; add it", op.name, word);
  return found[1].text;
}

DType real_type_after(const Operation& op, std::string_view word) {
  const auto type = real_type(type_after(op, word));
  if (!type) refuse(fmt::format("{} on {}", op.name, type_after(op, word)));
  return *type;
}

int bits_after(const Operation& op, std::string_view word) {
  const auto bits = integer_bits(type_after(op, word));
  if (!bits) fail("{} needs an integer type after '{}'", op.name, word);
  return *bits;
}

std::vector<Expr> operands_of(Reader& reader, Operation& op, size_t count) {
  if (op.operands.size() != count) fail("{} takes {} value(s); check its operands", op.name, count);
  op.attributes.take("fastmath");  // a licence to be less exact
  std::vector<Expr> operands;
  for (const std::string& name : op.operands) operands.push_back(reader.scalar(name));
  return operands;
}

template <class Formula>
OpTable::mapped_type computes_real(size_t count, Formula formula) {
  return
      [=](Reader& reader, Operation& op) { reader.define(op, formula(op, operands_of(reader, op, count))); };
}

OpTable::mapped_type binary(Operator kind) {
  return computes_real(2, [=](const Operation& op, const std::vector<Expr>& in) {
    return rounded_to(real_type_after(op, ":"), {kind, in});
  });
}

// Of a number and a NaN, it gives the number.
OpTable::mapped_type number_first(Operator kind) {
  return computes_real(2, [=](const Operation& /*op*/, const std::vector<Expr>& in) {
    return select(differs(in[0], in[0]), in[1], select(differs(in[1], in[1]), in[0], {kind, in}));
  });
}

Expr negative(const Operation& /*op*/, const std::vector<Expr>& in) { return negated(in[0]); }
Expr resized(const Operation& op, const std::vector<Expr>& in) {
  return rounded_to(real_type_after(op, "to"), in[0]);
}
Expr from_signed(const Operation& op, const std::vector<Expr>& in) {
  return resized(op, {as_signed(in[0], bits_after(op, ":"))});
}
Expr from_unsigned(const Operation& op, const std::vector<Expr>& in) {
  if (bits_after(op, ":") == 64) refuse("arith.uitofp of 64 bits");
  return resized(op, {as_unsigned(in[0], bits_after(op, ":"))});
}
Expr truncated(const Operation& op, const std::vector<Expr>& in) {
  return wrapped(integer_of(in[0]), bits_after(op, "to"));
}

// An `o` predicate is false, and a `u` one true, where either side is a NaN.
Expr compared(const Operation& op, const std::vector<Expr>& in) {
  const std::string_view predicate = op.tokens[0].text;
  const Expr ordered = both(equal(in[0], in[0]), equal(in[1], in[1]));
  if (predicate == "true" || predicate == "false") return predicate == "true" ? 1 : 0;
  if (predicate == "ord" || predicate == "uno") return equal(ordered, predicate == "ord" ? 1 : 0);
  constexpr std::array kOrders = {Operator::kEqual,     Operator::kNotEqual, Operator::kLess,
                                  Operator::kLessEqual, Operator::kGreater,  Operator::kGreaterEqual};
  const size_t choice =
      choose("predicate", predicate,
             {"oeq", "one", "olt", "ole", "ogt", "oge", "ueq", "une", "ult", "ule", "ugt", "uge"});
  const Expr holds(kOrders[choice % kOrders.size()], in);
  return choice < kOrders.size() ? both(ordered, holds) : either(equal(ordered, 0), holds);
}

}  // namespace

Expr real_constant(const Operation& op, DType type) {
  // The sign of an exponent is a token of its own.
  std::string text;
  for (auto token = op.tokens.begin(); token != op.tokens.end() && !token->is(":"); ++token) {
    if (!token->is_group('{')) text += token->text;
  }
  if (text.starts_with("0x")) {
    uint64_t code = 0;
    const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), code, 16);
    if (error == std::errc() && end == text.data() + text.size() &&
        (bits_of(type) == 64 || code >> bits_of(type) == 0))
      return Expr::real(decode(type, code));
  } else if (const auto value = to_real(text)) {
    return rounded_to(type, Expr::real(*value));
  }
  fail("'{}' is not a number of type {}; write it as 1.5e-03, or its bits as 0x3F800000", text,
       name_of(type));
}

OpTable real_ops() {
  return {{"arith.addf", binary(Operator::kAdd)},          {"arith.subf", binary(Operator::kSubtract)},
          {"arith.mulf", binary(Operator::kMultiply)},     {"arith.divf", binary(Operator::kDivide)},
          {"arith.remf", binary(Operator::kRemainder)},    {"arith.maximumf", binary(Operator::kMax)},
          {"arith.minimumf", binary(Operator::kMin)},      {"arith.maxnumf", number_first(Operator::kMax)},
          {"arith.minnumf", number_first(Operator::kMin)}, {"arith.negf", computes_real(1, negative)},
          {"arith.extf", computes_real(1, resized)},       {"arith.truncf", computes_real(1, resized)},
          {"arith.sitofp", computes_real(1, from_signed)}, {"arith.uitofp", computes_real(1, from_unsigned)},
          {"arith.fptosi", computes_real(1, truncated)},   {"arith.fptoui", computes_real(1, truncated)},
          {"arith.cmpf", computes_real(2, compared)}};
}

}  // namespace cubesim::pto
