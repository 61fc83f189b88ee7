// How many times a while loop runs, where it steps a counter from one constant to another.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace cubesim {

// A whole number in a loop: a constant, or one of the values that the loop carries plus a constant.
struct LoopValue {
  std::optional<size_t> carried;
  int64_t offset = 0;

  bool operator==(const LoopValue&) const = default;
};
// Empty for any other value.
using KnownValue = std::optional<LoopValue>;

KnownValue constant_value(std::string_view text);
// `operation` is an opcode without its dialect, such as "add".
KnownValue computed_value(std::string_view operation, const std::vector<KnownValue>& operands);

// The loop goes on while `left direction right` holds.
struct LoopTest {
  std::string direction;  // LT, LE, GT, GE, NE or EQ
  KnownValue left, right;
};

struct WhileLoop {
  std::vector<KnownValue> initial;  // of each carried value
  std::vector<KnownValue> next;     // what the body makes of each
  LoopTest test;
};

std::optional<int64_t> trip_count(const WhileLoop& loop);

}  // namespace cubesim
