#include "isa/pto/integers.h"

#include "base/text.h"

namespace cubesim::pto {
namespace {

Expr shift_left(const Expr& value, const Expr& count) { return {Operator::kShiftLeft, {value, count}}; }
Expr shift_right(const Expr& value, const Expr& count) { return {Operator::kShiftRight, {value, count}}; }
Expr bit_and(const Expr& a, const Expr& b) { return {Operator::kBitAnd, {a, b}}; }

}  // namespace

std::optional<int> integer_bits(std::string_view type) {
  if (type == "index") return 64;
  if (type.starts_with("ui") || type.starts_with("si")) type.remove_prefix(1);
  const int64_t bits = type.starts_with('i') ? to_integer(type.substr(1)).value_or(0) : 0;
  return bits >= 1 && bits <= 64 ? std::optional(static_cast<int>(bits)) : std::nullopt;
}

Expr wrapped(const Expr& value, int bits) {
  if (bits == 64) return value;
  return bits == 1 ? bit_and(value, 1) : shift_right(shift_left(value, 64 - bits), 64 - bits);
}

Expr as_signed(const Expr& value, int bits) { return bits == 1 ? 0 - value : value; }

Expr as_unsigned(const Expr& value, int bits) {
  return bits == 1 || bits == 64 ? value : bit_and(value, static_cast<int64_t>((uint64_t{1} << bits) - 1));
}

Expr flipped(const Expr& value) { return {Operator::kBitXor, {value, INT64_MIN}}; }

Expr unsigned_shift_right(const Expr& value, const Expr& count) {
  const Expr copies_of_the_sign = shift_left(shift_right(INT64_MIN, count), 1);
  return bit_and(shift_right(value, count), {Operator::kBitXor, {copies_of_the_sign, -1}});
}

// Half of `a` fits a signed division, and twice that quotient is at most 1 short.
Expr unsigned_quotient(const Expr& a, const Expr& b) {
  const Expr nearly = select(less(b, 0), 0, shift_left(unsigned_shift_right(a, 1) / b, 1));
  return nearly + at_least(flipped(a - nearly * b), flipped(b));
}

}  // namespace cubesim::pto
