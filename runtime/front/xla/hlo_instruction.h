// HLO text as lists of instructions.
#pragma once

#include "base/lexer.h"

namespace cubesim {

inline constexpr Syntax kHloSyntax{.word_letters = "%.$-", .openers = "([{"};

// It points into the tokens that it was read from.
struct HloInstruction {
  std::string name;
  int line;
  bool is_root;
  std::span<const Token> type;
  std::string_view opcode;
  const Token* operands;
  std::span<const Token> attributes;
};

// Without any '%'.
std::string plain_name(std::string_view name);
std::vector<HloInstruction> instructions_in(const Tokens& tokens);
// The JSON of `backend_config`, which older dumps put in a string.
std::string backend_config(const HloInstruction& instruction);

}  // namespace cubesim
