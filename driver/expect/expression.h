// The text of an expectation, such as `c[0:20, :] = relu(0.5 * matmul(a[0:20, :], b.T) + bias)`, as a tree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubesim {

// One entry between square brackets: `3`, or `begin:end:step` with any part left out.
struct Subscript {
  std::optional<int64_t> begin, end;
  int64_t step = 1;
  bool is_index = false;  // only `begin` is given, and the axis goes
  size_t position = 0;
};

// What follows a name: `.T`, or subscripts.
struct Selector {
  bool transposes = false;
  std::vector<Subscript> subscripts;
};

struct Expression {
  enum Kind : uint8_t { kNumber, kArgument, kMatmul, kSum, kScale, kRelu };
  Kind kind = kNumber;
  size_t position = 0, length = 0;  // in the text
  double number = 0;                // or a scale's factor
  std::string name;                 // of an argument, or its position
  std::vector<Selector> selectors;
  std::vector<Expression> parts;
};

// `target=value`, as the user wrote it.
class ExpectationText {
 public:
  ExpectationText(const std::string& target, const std::string& value)
      : text_(target + "=" + value), value_start_(target.size() + 1) {}

  // An argument, with any selectors.
  Expression target() const;
  Expression value() const;

  std::string_view text() const { return text_; }
  std::string spelling(const Expression& expression) const {
    return text_.substr(expression.position, expression.length);
  }
  // Throws an InputError that shows the text and names the column.
  [[noreturn]] void complain(size_t position, std::string_view cause_and_cure) const;

 private:
  std::string text_;
  size_t value_start_;
};

}  // namespace cubesim
