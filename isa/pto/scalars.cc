// .pto's integer arithmetic, and the other sources of scalars.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/choice.h"
#include "isa/pto/integers.h"
#include "isa/pto/ops.h"
#include "isa/pto/reals.h"

namespace cubesim::pto {
namespace {

// An `arith` operation's operands, and the widths that its types give them and its result.
struct Arithmetic {
  Arithmetic(Reader& reader, Operation& op, size_t count) {
    if (op.operands.size() != count) fail("{} takes {} value(s); check its operands", op.name, count);
    for (const std::string& name : op.operands) in.push_back(reader.scalar(name));
    op.attributes.take("overflowFlags");  // a promise that it does not wrap
    std::vector<int> widths;
    const auto colon = std::ranges::find_if(op.tokens, [](const Token& token) { return token.is(":"); });
    for (auto token = colon; token != op.tokens.end() && !token->is("loc"); ++token) {
      const Token& type = token->inner.empty() ? reader.resolved({&*token, 1})[0] : token->inner[0];
      if (const auto width = integer_bits(type.text)) widths.push_back(*width);
    }
    if (widths.empty()) return;
    bits = widths.front();
    result_bits = widths.back();
  }

  Expr signed_in(size_t i) const { return as_signed(in[i], bits); }
  Expr unsigned_in(size_t i) const { return as_unsigned(in[i], bits); }
  // Compares as the unsigned value does.
  Expr ordered_in(size_t i) const { return bits == 64 ? flipped(in[i]) : unsigned_in(i); }

  std::vector<Expr> in;
  int bits = 64, result_bits = 64;
};

template <class Formula>
OpTable::mapped_type computes(size_t operands, Formula formula) {
  return [=](Reader& reader, Operation& op) { reader.define(op, formula(Arithmetic(reader, op, operands))); };
}

OpTable::mapped_type wrapping(Operator kind) {
  return computes(2, [=](const Arithmetic& of) { return wrapped({kind, of.in}, of.bits); });
}

OpTable::mapped_type bitwise(Operator kind) {
  return computes(2, [=](const Arithmetic& of) { return Expr(kind, of.in); });
}

// The result always fits.
OpTable::mapped_type on_signed(Operator kind) {
  return computes(2, [=](const Arithmetic& of) {
    return of.bits == 1 ? wrapped({kind, {of.signed_in(0), of.signed_in(1)}}, 1) : Expr(kind, of.in);
  });
}

OpTable::mapped_type unsigned_extreme(Operator kind) {
  return computes(2, [=](const Arithmetic& of) {
    const Expr chosen(kind, {of.ordered_in(0), of.ordered_in(1)});
    return of.bits == 64 ? flipped(chosen) : wrapped(chosen, of.bits);
  });
}

Expr unsigned_division(Reader& reader, Operator kind, const Arithmetic& of) {
  if (of.bits < 64) return wrapped({kind, {of.unsigned_in(0), of.unsigned_in(1)}}, of.bits);
  Expr plain(kind, of.in);
  // What the arguments decide may be a buffer's size, and so must stay a short formula.
  if (reader.is_static(plain) && !(of.in[0].constant() && of.in[1].constant())) {
    reader.out.add(Check{both(at_least(of.in[0], 0), at_least(of.in[1], 0)), Severity::kError,
                         FindingKind::kScalar,
                         "This unsigned division takes {} and {} from the arguments, and cubesim needs both "
                         "to be from 0 to 2^63 - 1. Check the arguments.",
                         of.in});
    return plain;
  }
  const Expr a = reader.out.let("value", of.in[0]);
  const Expr b = reader.out.let("value", of.in[1]);
  Expr quotient = unsigned_quotient(a, b);
  if (kind == Operator::kDivide) return quotient;
  const Expr remainder = a - quotient * b;
  return kind == Operator::kRemainder ? remainder : quotient + differs(remainder, 0);
}

OpTable::mapped_type on_unsigned(Operator kind) {
  return [=](Reader& reader, Operation& op) {
    reader.define(op, unsigned_division(reader, kind, Arithmetic(reader, op, 2)));
  };
}

Expr floor_quotient(const Arithmetic& of) {
  const Expr a = of.signed_in(0);
  const Expr b = of.signed_in(1);
  return wrapped(divide_up(a, b) - differs(a % b, 0), of.bits);
}

Expr shifted_right_with_zeros(const Arithmetic& of) {
  if (of.bits == 64) return unsigned_shift_right(of.in[0], of.in[1]);
  return wrapped({Operator::kShiftRight, {of.unsigned_in(0), of.in[1]}}, of.bits);
}

Expr cast_signed(const Arithmetic& of) {
  return of.result_bits < of.bits ? wrapped(of.in[0], of.result_bits)
                                  : (of.result_bits == 1 ? of.in[0] : of.signed_in(0));
}

Expr cast_unsigned(const Arithmetic& of) {
  return of.result_bits > of.bits ? of.unsigned_in(0) : cast_signed(of);
}

void read_constant(Reader& reader, Operation& op) {
  const auto literal =
      std::ranges::find_if(op.tokens, [](const Token& token) { return token.kind == Token::kWord; });
  const std::string_view text = literal == op.tokens.end() ? "" : literal->text;
  if (text == "true" || text == "false") return reader.define(op, Expr(text == "true" ? 1 : 0));
  // A merge's counts, which no operation reads.
  if (text == "dense") return reader.define(op, Expr(0));
  if (const auto type = op.tokens.size() > 2 ? real_type(op.result_type()[0].text) : std::nullopt)
    return reader.define(op, real_constant(op, *type));
  const auto number = to_integer(text);
  if (!number) refuse(fmt::format("the constant '{}', which is not a 64-bit integer,", text));
  reader.define(op, wrapped(*number, Arithmetic(reader, op, 0).bits));
}

void read_comparison(Reader& reader, Operation& op) {
  const Arithmetic of(reader, op, 2);
  const size_t predicate = choose("predicate", op.tokens[0].text,
                                  {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"});
  constexpr std::array kOrders = {Operator::kLess, Operator::kLessEqual, Operator::kGreater,
                                  Operator::kGreaterEqual};
  if (predicate < 2)
    return reader.define(op, Expr(predicate == 0 ? Operator::kEqual : Operator::kNotEqual, of.in));
  const bool is_signed = predicate < 2 + kOrders.size();
  const auto side = [&](size_t i) { return is_signed ? of.signed_in(i) : of.ordered_in(i); };
  reader.define(op, Expr(kOrders[(predicate - 2) % kOrders.size()], {side(0), side(1)}));
}

void read_select(Reader& reader, Operation& op) {
  if (op.operands.size() != 3) fail("write it as arith.select %condition, %a, %b");
  const Expr condition = reader.scalar(op.operands[0]);
  const Value& first = reader.value(op.operands[1]);
  const Value& second = reader.value(op.operands[2]);
  if (!std::holds_alternative<Expr>(first))
    return reader.define(op, chosen(reader, condition, first, second));
  reader.define(op, select(condition, std::get<Expr>(first), reader.scalar(op.operands[2])));
}

void define_pair(Reader& reader, const Operation& op, const Expr& first, const Expr& second) {
  if (op.results.size() != 2) fail("{} gives two values; write %a, %b = {} ...", op.name, op.name);
  reader.define(op.results[0], first);
  reader.define(op.results[1], second);
}

void read_sum_and_carry(Reader& reader, Operation& op) {
  Arithmetic of(reader, op, 2);
  of.in[1] = wrapped(of.in[0] + of.in[1], of.bits);
  define_pair(reader, op, of.in[1], less(of.ordered_in(1), of.ordered_in(0)));
}

void read_whole_product(Reader& reader, Operation& op) {
  const Arithmetic of(reader, op, 2);
  if (of.bits > 32) refuse(fmt::format("{} of more than 32 bits", op.name));
  const Expr product = op.name == "arith.mulsi_extended" ? of.signed_in(0) * of.signed_in(1)
                                                         : of.unsigned_in(0) * of.unsigned_in(1);
  define_pair(reader, op, wrapped(product, of.bits),
              wrapped({Operator::kShiftRight, {product, of.bits}}, of.bits));
}

// The same bits under another type.
void read_relabelling(Reader& reader, Operation& op) {
  reader.define(op, wrapped(reader.scalar(op.operands.empty() ? "" : op.operands[0]),
                            Arithmetic(reader, op, 1).result_bits));
}

OpTable::mapped_type built_in(const char* name) {
  return [=](Reader& reader, Operation& op) {
    reader.found.asks_for_subblock |= std::string_view(name).starts_with("sub");
    reader.define(op, Expr::variable(name));
  };
}

}  // namespace

OpTable scalar_ops() {
  return {{"arith.constant", read_constant},
          {"arith.addi", wrapping(Operator::kAdd)},
          {"arith.subi", wrapping(Operator::kSubtract)},
          {"arith.muli", wrapping(Operator::kMultiply)},
          {"arith.shli", wrapping(Operator::kShiftLeft)},
          {"arith.andi", bitwise(Operator::kBitAnd)},
          {"arith.ori", bitwise(Operator::kBitOr)},
          {"arith.xori", bitwise(Operator::kBitXor)},
          {"arith.divsi", on_signed(Operator::kDivide)},
          {"arith.remsi", on_signed(Operator::kRemainder)},
          {"arith.ceildivsi", on_signed(Operator::kCeilDiv)},
          {"arith.minsi", on_signed(Operator::kMin)},
          {"arith.maxsi", on_signed(Operator::kMax)},
          {"arith.shrsi", on_signed(Operator::kShiftRight)},
          {"arith.floordivsi", computes(2, floor_quotient)},
          {"arith.divui", on_unsigned(Operator::kDivide)},
          {"arith.remui", on_unsigned(Operator::kRemainder)},
          {"arith.ceildivui", on_unsigned(Operator::kCeilDiv)},
          {"arith.minui", unsigned_extreme(Operator::kMin)},
          {"arith.maxui", unsigned_extreme(Operator::kMax)},
          {"arith.shrui", computes(2, shifted_right_with_zeros)},
          {"arith.addui_extended", read_sum_and_carry},
          {"arith.mulsi_extended", read_whole_product},
          {"arith.mului_extended", read_whole_product},
          {"arith.index_cast", computes(1, cast_signed)},
          {"arith.extsi", computes(1, cast_signed)},
          {"arith.trunci", computes(1, cast_signed)},
          {"arith.index_castui", computes(1, cast_unsigned)},
          {"arith.extui", computes(1, cast_unsigned)},
          {"arith.cmpi", read_comparison},
          {"arith.select", read_select},
          {"builtin.unrealized_conversion_cast", read_relabelling},
          {"pto.get_subblock_idx", built_in("subblock")},
          {"pto.get_subblock_num", built_in("subblocks")},
          {"pto.get_block_idx", built_in("block")},
          {"pto.get_block_num", built_in("blocks")}};
}

}  // namespace cubesim::pto
