// Walks the tokens of a .tile file and reads its expressions.
#pragma once

#include <map>

#include "base/lexer.h"
#include "isa/program/expr.h"

namespace cubesim {

// Complaints carry no place: the parser adds that of `last()`.
class Cursor {
 public:
  Cursor(std::string_view text, const std::string& file);

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& take();
  const Token& last() const { return *last_; }
  void blame(const Token& token) { last_ = &token; }
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  [[noreturn]] void unexpected(std::string_view wanted);

  bool at_statement_end() const { return peek().kind >= Token::kLineEnd || peek().is("}"); }
  void skip_line_ends();
  std::string name();
  // The text between double quotes, in which a backslash keeps the character after it.
  std::string quoted();
  // For a setting that is a real number.
  Expr real();
  Expr expression(int least_precedence = 1);
  // A list up to and including `closer`.
  std::vector<Expr> expressions(std::string_view closer);

  // What the names stand for. Any other is an integer variable.
  std::map<std::string, Expr, std::less<>> constants;
  struct Variable {
    bool is_real = false;
    bool is_array = false;
  };
  std::map<std::string, Variable, std::less<>> variables;

 private:
  Expr term();
  Expr named(const std::string& word);
  Expr call(const std::string& function);

  Tokens tokens_;
  size_t at_ = 0;
  const Token* last_;
  int depth_ = 0;
  bool wants_real_ = false;
};

}  // namespace cubesim
