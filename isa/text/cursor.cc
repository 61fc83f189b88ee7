#include "isa/text/cursor.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/program/program.h"

namespace cubesim {

Cursor::Cursor(std::string_view text, const std::string& file)
    : tokens_(tokenise(text, {.word_letters = ".", .by_line = true}, file)), last_(tokens_.data()) {}

const Token& Cursor::take() {
  last_ = &peek();
  ++at_;
  return *last_;
}

bool Cursor::accept(std::string_view spelling) {
  if (!peek().is(spelling)) return false;
  take();
  return true;
}

void Cursor::expect(std::string_view spelling) {
  if (!accept(spelling)) unexpected(fmt::format("'{}'", spelling));
}

void Cursor::unexpected(std::string_view wanted) {
  const Token& found = take();
  if (found.kind < Token::kLineEnd) fail("expected {} but found '{}'", wanted, found.text);
  fail("expected {} before the end of the {}", wanted, found.kind == Token::kEnd ? "file" : "line");
}

void Cursor::skip_line_ends() {
  while (peek().kind == Token::kLineEnd) take();
}

std::string Cursor::name() {
  if (peek().kind != Token::kWord || !is_identifier(peek().text)) unexpected("a name");
  return std::string(take().text);
}

std::string Cursor::quoted() {
  if (peek().kind != Token::kString) unexpected("a message in double quotes");
  const std::string_view written = take().text;
  std::string text;
  for (size_t at = 0; at < written.size(); ++at) text += written[written[at] == '\\' ? ++at : at];
  return text;
}

double Cursor::real() {
  const double sign = accept("-") ? -1 : 1;
  const auto value = to_real(peek().text);
  if (!value) unexpected("a number");
  take();
  return sign * *value;
}

Expr Cursor::expression(int least_precedence) {
  Expr left = term();
  while (peek().kind == Token::kSymbol) {
    const auto found = std::ranges::find(kOperatorNames, peek().text);
    if (found == kOperatorNames.end()) break;
    const auto op = Operator(found - kOperatorNames.begin());
    if (precedence(op) < least_precedence) break;
    take();
    left = Expr(op, {left, expression(precedence(op) + 1)});
  }
  return left;
}

std::vector<Expr> Cursor::expressions(std::string_view closer) {
  std::vector<Expr> list;
  while (!accept(closer)) {
    if (!list.empty() && !accept(",")) unexpected(fmt::format("',' or '{}'", closer));
    list.push_back(expression());
  }
  return list;
}

Expr Cursor::term() {
  if (++depth_ > kMaxNesting)
    fail("this expression nests past the limit of {}; name parts of it with `let`", kMaxNesting);
  Expr value;
  if (accept("-")) {
    value = 0 - term();
  } else if (accept("!")) {
    value = equal(term(), 0);
  } else if (accept("(")) {
    value = expression();
    expect(")");
  } else if (const auto number = to_integer(peek().text)) {
    take();
    value = *number;
  } else if (!is_identifier(peek().text)) {
    unexpected("a 64-bit integer or a name");
  } else if (const std::string word = name(); accept("(")) {
    const auto first = kOperatorNames.begin() + static_cast<int>(Operator::kMin);
    const auto op = Operator(static_cast<size_t>(Operator::kMin) +
                             choose("function", word, {first, kOperatorNames.end()}));
    std::vector<Expr> operands = expressions(")");
    if (operands.size() != arity(op)) fail("{} takes {} values", word, arity(op));
    value = Expr(op, std::move(operands));
  } else {
    const auto constant = constants.find(word);
    value = constant == constants.end() ? Expr::variable(word) : Expr(constant->second);
  }
  --depth_;
  return value;
}

}  // namespace cubesim
