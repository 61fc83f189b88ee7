// The .tile text form; docs/isa.md has the grammar.
#pragma once

#include "isa/program/program.h"

namespace cubesim {

Program parse_tile(std::string text, const std::string& file);
std::string print_tile(const Program& program);

// `a[i, k]` or `a[b, i, k]`: the matrix that the argument's last two axes make, at that origin.
std::optional<Operand> indexed_argument(const Argument& argument, const std::vector<Expr>& index);

}  // namespace cubesim
