#include "runtime/front/xla/trip_count.h"

#include "base/text.h"

namespace cubesim {
namespace {

// Far enough from the ends of int64_t that no sum here overflows.
constexpr int64_t kLargestValue = int64_t{1} << 40;

KnownValue within_range(const LoopValue& value) {
  if (value.offset < -kLargestValue || value.offset > kLargestValue) return std::nullopt;
  return value;
}

// A value that is `first + trip * step`.
struct Progression {
  int64_t first, step;
};

std::optional<Progression> progression_of(const KnownValue& value, const WhileLoop& loop) {
  if (!value) return std::nullopt;
  if (!value->carried) return Progression{.first = value->offset, .step = 0};
  const size_t index = *value->carried;
  if (index >= loop.initial.size() || index >= loop.next.size()) return std::nullopt;
  const KnownValue& initial = loop.initial[index];
  const KnownValue& next = loop.next[index];
  if (!initial || initial->carried || !next || next->carried != index) return std::nullopt;
  return Progression{.first = initial->offset + value->offset, .step = next->offset};
}

// The trips until a gap that shrinks by `closing` each time is no longer positive.
std::optional<int64_t> trips_to_close(int64_t gap, int64_t closing) {
  if (gap <= 0) return 0;
  if (closing <= 0) return std::nullopt;
  return ceil_div(gap, closing);
}

}  // namespace

KnownValue constant_value(std::string_view text) {
  const auto number = to_integer(text);
  return number ? within_range({.offset = *number}) : std::nullopt;
}

KnownValue computed_value(std::string_view operation, const std::vector<KnownValue>& operands) {
  if (operands.size() == 1 && (operation == "copy" || operation == "convert")) return operands[0];
  if (operands.size() != 2) return std::nullopt;
  const KnownValue& x = operands[0];
  const KnownValue& y = operands[1];
  if (!x || !y) return std::nullopt;
  if (operation == "add" && !(x->carried && y->carried))
    return within_range({.carried = x->carried ? x->carried : y->carried, .offset = x->offset + y->offset});
  if (operation == "subtract" && !y->carried)
    return within_range({.carried = x->carried, .offset = x->offset - y->offset});
  return std::nullopt;
}

std::optional<int64_t> trip_count(const WhileLoop& loop) {
  const auto left = progression_of(loop.test.left, loop);
  const auto right = progression_of(loop.test.right, loop);
  if (!left || !right) return std::nullopt;
  const int64_t gap = right->first - left->first;
  const int64_t closing = left->step - right->step;
  const std::string& direction = loop.test.direction;
  if (direction == "LT") return trips_to_close(gap, closing);
  if (direction == "LE") return trips_to_close(gap + 1, closing);
  if (direction == "GT") return trips_to_close(-gap, -closing);
  if (direction == "GE") return trips_to_close(1 - gap, -closing);
  if (direction == "NE" && closing != 0 && gap % closing == 0 && gap / closing >= 0) return gap / closing;
  return std::nullopt;
}

}  // namespace cubesim
