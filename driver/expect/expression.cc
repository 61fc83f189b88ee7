#include "driver/expect/expression.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr int kDeepestNesting = 32;
constexpr int kMostOperands = 64;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Bytes past ASCII belong to names, as they do in a program.
bool is_name_letter(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return std::isalnum(code) != 0 || letter == '_' || letter == '%' || code >= 0x80;
}

Expression scaled(Expression expression, double factor) {
  if (expression.kind == Expression::kNumber || expression.kind == Expression::kScale) {
    expression.number *= factor;
    return expression;
  }
  Expression scale{.kind = Expression::kScale, .position = expression.position, .number = factor};
  scale.parts.push_back(std::move(expression));
  return scale;
}

// sum     = term {("+" | "-") term}
// term    = factor {("*" | "/") factor}
// factor  = ["-" | "+"] (number | operand | "(" sum ")" | call)
// call    = "relu(" sum ")" | "matmul(" operand "," operand ")"
// operand = name {".T" | "[" subscript {"," subscript} "]"}
class Parser {
 public:
  Parser(const ExpectationText& source, size_t begin, size_t end)
      : source_(source), text_(source.text().substr(0, end)), at_(begin) {}

  Expression whole_target() {
    Expression target = operand();
    if (!at_end()) unexpected("'='", "name one argument, as in c=... or c[0:16, :]=...");
    return target;
  }

  Expression whole_value() {
    Expression value = sum(0);
    if (ahead("@")) unexpected("an operator", "write a product as matmul(a, b)");
    if (!at_end())
      unexpected("+, -, * or /", "write an expression such as relu(0.5 * matmul(a, b.T) + bias)");
    return value;
  }

 private:
  size_t position() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_;
  }
  bool at_end() { return position() == text_.size(); }
  bool ahead(std::string_view spelling) { return text_.substr(position()).starts_with(spelling); }

  bool accept(std::string_view spelling) {
    if (!ahead(spelling)) return false;
    at_ += spelling.size();
    return true;
  }

  [[noreturn]] void unexpected(std::string_view wanted, std::string_view cure) {
    std::string found = "the end";
    if (!at_end()) found = fmt::format("'{}'", text_.substr(at_, std::max<size_t>(name_length(), 1)));
    source_.complain(at_, fmt::format("expected {} but found {}; {}", wanted, found, cure));
  }

  void require(std::string_view spelling, std::string_view cure) {
    if (!accept(spelling)) unexpected(fmt::format("'{}'", spelling), cure);
  }

  size_t name_length() {
    const std::string_view rest = text_.substr(position());
    return std::ranges::find_if_not(rest, is_name_letter) - rest.begin();
  }

  Expression sum(int depth) {
    if (depth > kDeepestNesting)
      source_.complain(
          at_, fmt::format("brackets nest past the limit of {}; simplify the expression", kDeepestNesting));
    Expression left = term(depth);
    while (ahead("+") || ahead("-")) {
      Expression both{.kind = Expression::kSum, .position = at_};
      const bool subtracts = text_[at_++] == '-';
      both.parts.push_back(std::move(left));
      both.parts.push_back(subtracts ? scaled(term(depth), -1) : term(depth));
      if (both.parts[0].kind == Expression::kNumber && both.parts[1].kind == Expression::kNumber) {
        left = {.position = both.parts[0].position, .number = both.parts[0].number + both.parts[1].number};
      } else {
        left = std::move(both);
      }
    }
    return left;
  }

  Expression term(int depth) {
    Expression left = factor(depth);
    while (ahead("*") || ahead("/")) {
      const size_t sign = at_++;
      Expression right = factor(depth);
      if (text_[sign] == '*' && right.kind != Expression::kNumber) std::swap(left, right);
      if (right.kind != Expression::kNumber)
        source_.complain(
            sign,
            "only a number can multiply or divide, as in 0.5 * a; write a matrix product as matmul(a, b)");
      left = scaled(std::move(left), text_[sign] == '*' ? right.number : 1 / right.number);
      if (!std::isfinite(left.number))
        source_.complain(sign, "this gives no finite factor; change the number");
    }
    return left;
  }

  Expression factor(int depth) {
    if (accept("-")) return scaled(unsigned_factor(depth), -1);
    accept("+");
    return unsigned_factor(depth);
  }

  Expression unsigned_factor(int depth) {
    if (accept("(")) {
      Expression inner = sum(depth + 1);
      require(")", "close the bracket");
      return refusing_selectors(std::move(inner));
    }
    if (++operands_ > kMostOperands)
      source_.complain(at_,
                       fmt::format("there are more terms than the limit of {}; compare with a file instead",
                                   kMostOperands));
    if (!at_end() && (is_digit(text_[at_]) || text_[at_] == '.')) return number();
    if (name_length() == 0)
      unexpected("an argument, a number, matmul(...) or relu(...)", "complete the expression");
    if (!call_ahead()) return operand();
    const size_t start = at_;
    const std::string function(text_.substr(start, name_length()));
    if (function != "matmul" && function != "relu") {
      source_.complain(start,
                       fmt::format("there is no function '{}'; use matmul or relu, or compare with a file{}",
                                   function, did_you_mean(function, {"matmul", "relu"})));
    }
    accept(function);
    accept("(");
    Expression call{.kind = function == "relu" ? Expression::kRelu : Expression::kMatmul, .position = start};
    if (call.kind == Expression::kRelu) {
      call.parts.push_back(sum(depth + 1));
      require(")", "relu takes one expression, as in relu(matmul(a, b))");
    } else {
      call.parts = matmul_operands();
    }
    call.length = at_ - start;
    return refusing_selectors(std::move(call));
  }

  Expression refusing_selectors(Expression expression) {
    if (ahead("[") || ahead(".T"))
      source_.complain(at_,
                       "only an argument takes a slice or .T; move it there, as in matmul(a[0:16, :], b.T)");
    return expression;
  }

  bool call_ahead() {
    const size_t length = name_length();
    const size_t start = at_;
    at_ += length;
    const bool is_call = length > 0 && ahead("(");
    at_ = start;
    return is_call;
  }

  std::vector<Expression> matmul_operands() {
    constexpr std::string_view kCure =
        "matmul takes two arguments of the program, as in matmul(a, b.T); put any factor or sum outside it";
    std::vector<Expression> operands;
    for (const std::string_view closer : {",", ")"}) {
      if (name_length() == 0 || call_ahead()) unexpected("an argument", kCure);
      operands.push_back(operand());
      require(closer, kCure);
    }
    return operands;
  }

  Expression number() {
    const size_t start = at_;
    const auto in_number = [&] {
      const char letter = text_[at_];
      if (letter == '+' || letter == '-') return text_[at_ - 1] == 'e' || text_[at_ - 1] == 'E';
      return is_name_letter(letter) || letter == '.';
    };
    while (at_ < text_.size() && in_number()) ++at_;
    const std::string_view spelling = text_.substr(start, at_ - start);
    const auto value = to_real(spelling);
    if (!value || !std::isfinite(*value))
      source_.complain(
          start, fmt::format("'{}' is not a number; write one as in 2 * a, 0.5 * a or 1e-3 * a", spelling));
    return {.position = start, .length = spelling.size(), .number = *value};
  }

  Expression operand() {
    const size_t length = name_length();
    if (length == 0) unexpected("an argument", "give its name, or its position from 0");
    Expression argument{
        .kind = Expression::kArgument, .position = at_, .name = std::string(text_.substr(at_, length))};
    at_ += length;
    argument.length = length;
    while (ahead(".") || ahead("[")) {
      if (++selectors_ > kMostOperands)
        source_.complain(
            at_, fmt::format("there are more slices than the limit of {}; merge them", kMostOperands));
      argument.selectors.push_back(selector());
      argument.length = at_ - argument.position;
    }
    return argument;
  }

  Selector selector() {
    if (accept(".")) {
      if (name_length() != 1 || !accept("T"))
        unexpected("'T'", "write b.T to transpose; a file must stand alone, as in c=c.npy");
      return {.transposes = true};
    }
    accept("[");
    Selector selector;
    do {
      selector.subscripts.push_back(subscript());
    } while (accept(",") && !ahead("]"));
    require("]", kSliceCure);
    return selector;
  }

  Subscript subscript() {
    Subscript subscript{.position = position()};
    subscript.begin = whole_number();
    if (!accept(":")) {
      if (!subscript.begin) unexpected("a whole number or ':'", kSliceCure);
      subscript.is_index = true;
      return subscript;
    }
    subscript.end = whole_number();
    if (accept(":")) subscript.step = whole_number().value_or(1);
    if (subscript.step == 0)
      source_.complain(subscript.position, "this slice has a step of 0; leave the step out");
    return subscript;
  }

  std::optional<int64_t> whole_number() {
    const size_t start = position();
    const bool negative = accept("-");
    const size_t length = name_length();
    if (length == 0 && !negative) return std::nullopt;
    const auto value = to_integer(text_.substr(at_, length));
    if (!value) unexpected("a whole number", kSliceCure);
    if (*value < 0 || *value > kMaxElements)
      source_.complain(start, "this number is past the limit of 2^40; lower it");
    at_ += length;
    return negative ? -*value : *value;
  }

  static constexpr std::string_view kSliceCure = "write a slice with numbers, as in a[0:16, :]";

  const ExpectationText& source_;
  std::string_view text_;
  size_t at_;
  int operands_ = 0, selectors_ = 0;
};

}  // namespace

Expression ExpectationText::target() const { return Parser(*this, 0, value_start_ - 1).whole_target(); }
Expression ExpectationText::value() const { return Parser(*this, value_start_, text_.size()).whole_value(); }

void ExpectationText::complain(size_t position, std::string_view cause_and_cure) const {
  const auto starts_a_letter = [](char byte) { return (byte & 0xC0) != 0x80; };
  const auto column = std::ranges::count_if(text().substr(0, position), starts_a_letter) + 1;
  fail("--expect '{}', column {}: {}", text_, column, cause_and_cure);
}

}  // namespace cubesim
