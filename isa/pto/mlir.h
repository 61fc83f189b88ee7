// MLIR text as a list of operations, without knowing any dialect. The .pto and StableHLO readers share it.
#pragma once

#include <span>

#include "base/lexer.h"

namespace cubesim {

struct MlirOperation {
  std::vector<std::string> results;  // "%0:2" gives "%0#0" and "%0#1"
  std::string name;                  // for an alias, "!name" or "#name"
  std::span<const Token> tokens;     // all that follows the name; regions are groups among them
  int line = 0;

  // The '{' groups that are not a dictionary after the word `attributes`.
  std::vector<const Token*> regions() const;
};

Tokens tokenise_mlir(std::string_view text, const std::string& file);
// The operations point into `tokens`.
std::vector<MlirOperation> split_operations(const Tokens& tokens);

// The words that begin with '%', in order, looking into groups.
std::vector<std::string> value_names(std::span<const Token> tokens);

}  // namespace cubesim
