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

// A number by itself is read as a real one, so that -0 keeps its sign and no integer is too long.
Expr Cursor::real() {
  const size_t sign = peek().is("-") ? 1 : 0;
  const std::string_view word = peek(sign).text;
  const Token& next = peek(sign + 1);
  const bool alone = next.kind != Token::kSymbol || next.is(",") || next.is("}");
  if (const auto number = to_real(word);
      number && alone && !constants.contains(word) && !variables.contains(word)) {
    accept("-");
    take();
    return Expr::real(sign == 1 ? -*number : *number);
  }
  wants_real_ = true;
  Expr value = expression();
  wants_real_ = false;
  return value;
}

Expr Cursor::expression(int least_precedence) {
  Expr left = term();
  while (peek().kind == Token::kSymbol) {
    const auto found = std::ranges::find(kOperatorNames, peek().text);
    if (found == kOperatorNames.end()) break;
    const auto op = Operator(found - kOperatorNames.begin());
    if (precedence(op) < least_precedence) break;
    take();
    const Expr right = expression(precedence(op) + 1);
    if (wants_real_ && op == Operator::kDivide && !left.is_real() && !right.is_real() &&
        (left % right).constant().value_or(0) != 0) {
      fail("{0} / {1} divides integers, and so is {2}; write f64({0}) / {1}", left.text(), right.text(),
           (left / right).text());
    }
    left = Expr(op, {left, right});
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

Expr Cursor::call(const std::string& function) {
  const auto first = kOperatorNames.begin() + static_cast<int>(Operator::kMin);
  const auto end = kOperatorNames.begin() + static_cast<int>(Operator::kElement);
  const auto op = Operator(static_cast<size_t>(Operator::kMin) + choose("function", function, {first, end}));
  std::vector<Expr> operands = expressions(")");
  if (operands.size() != arity(op))
    fail("{} takes {} value{}", function, arity(op), arity(op) == 1 ? "" : "s");
  return {op, std::move(operands)};
}

Expr Cursor::named(const std::string& word) {
  if (const auto constant = constants.find(word); constant != constants.end()) return constant->second;
  const auto variable = variables.find(word);
  if (variable == variables.end())
    return is_real_literal(word) ? Expr::real(*to_real(word)) : Expr::variable(word);
  Expr value = Expr::variable(word, variable->second.is_real);
  if (!variable->second.is_array) return value;
  expect("[");
  value = element_of(value, expression());
  expect("]");
  return value;
}

Expr Cursor::term() {
  if (++depth_ > kMaxNesting)
    fail("this expression nests past the limit of {}; name parts of it with `let`", kMaxNesting);
  Expr value;
  if (accept("-")) {
    value = negated(term());
  } else if (accept("!")) {
    value = equal(term(), 0);
  } else if (accept("(")) {
    value = expression();
    expect(")");
  } else if (const auto number = to_integer(peek().text)) {
    take();
    value = *number;
  } else if (is_identifier(peek().text)) {
    const std::string word = name();
    value = accept("(") ? call(word) : named(word);
  } else if (const auto real = to_real(peek().text);
             real && peek().text.find_first_of(".eE") != std::string_view::npos) {
    take();
    value = Expr::real(*real);
  } else {
    unexpected("a 64-bit integer, a real number or a name");
  }
  --depth_;
  return value;
}

}  // namespace cubesim
