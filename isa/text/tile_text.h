// The .tile text form; docs/isa.md has the grammar.
#pragma once

#include "isa/program/program.h"

namespace cubesim {

// Those of `values` that name a `const` replace its own.
Program parse_tile(std::string text, const std::string& file, const ConstantValues& values = {});
// A number as a user gives it, or "true" or "false". `what` begins the complaint.
Expr parse_scalar(const std::string& text, bool is_real, const std::string& what);
std::string print_tile(const Program& program);

// `a[i, k]` or `a[b, i, k]`: the matrix that the argument's last two axes make, at that origin.
std::optional<Operand> indexed_argument(const Argument& argument, const std::vector<Expr>& index);

}  // namespace cubesim
