// MLIR's integers of any width, in the program's 64 bits. An i1 is 0 or 1; the others extend their sign.
#pragma once

#include <string_view>

#include "isa/program/expr.h"

namespace cubesim::pto {

// Of "index", "i32", "ui8" and their kin.
std::optional<int> integer_bits(std::string_view type);

// The low bits of `value`, as an integer of that width.
Expr wrapped(const Expr& value, int bits);
Expr as_signed(const Expr& value, int bits);
// At 64 bits this changes nothing, and the functions below read the bits as unsigned.
Expr as_unsigned(const Expr& value, int bits);

// Flipping the top bit turns an unsigned order into the signed one, and back.
Expr flipped(const Expr& value);
Expr unsigned_shift_right(const Expr& value, const Expr& count);
Expr unsigned_quotient(const Expr& a, const Expr& b);

}  // namespace cubesim::pto
