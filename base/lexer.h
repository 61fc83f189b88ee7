// One tokeniser for .tile, MLIR and HLO text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cubesim {

inline constexpr int kMaxNesting = 40;

struct Token {
  enum Kind { kWord, kString, kSymbol, kGroup, kLineEnd, kEnd };
  Kind kind = kEnd;
  std::string_view text;  // a string without its quotes; a group with its brackets
  int line = 0;
  int column = 0;
  std::vector<Token> inner;  // what a group holds

  bool is(std::string_view spelling) const { return kind != kString && text == spelling; }
  bool is_group(char opener) const { return kind == kGroup && text.front() == opener; }
};
using Tokens = std::vector<Token>;

struct Syntax {
  std::string_view word_letters;  // besides letters, digits and '_'
  std::string_view openers;       // brackets that make groups, of ( [ { <
  bool by_line = false;           // line ends are tokens, and '#' starts a comment
  bool has_resources = false;     // MLIR's, between {-# and #-}, which are passed over
};

// The tokens point into `text`. The outermost list ends with kEnd.
Tokens tokenise(std::string_view text, const Syntax& syntax, const std::string& file);

// The runs of tokens between commas.
std::vector<Tokens> comma_separated(std::span<const Token> tokens);

// The token after `key =` or `key :`, here or in any group below; null when there is none.
const Token* find_value(std::span<const Token> tokens, std::string_view key);

}  // namespace cubesim
