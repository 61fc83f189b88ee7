#include "sim/memory/region.h"

#include <algorithm>

namespace cubesim {
namespace {

double real(int64_t value) { return static_cast<double>(value); }

// Of [0, length) and [start, start + other_length).
int64_t common(int64_t length, int64_t start, int64_t other_length) {
  return std::max<int64_t>(std::min(length, start + other_length) - std::max<int64_t>(start, 0), 0);
}

int64_t span_of(const Runs& rows) { return (rows.count - 1) * rows.stride + rows.length; }

// At one pitch, the rows of `other` meet those that they start in, and those after them.
int64_t common_at_one_pitch(const Runs& own, const Runs& other) {
  const int64_t distance = other.start - own.start;
  const int64_t down = distance / own.stride - (distance % own.stride < 0 ? 1 : 0);
  const int64_t along = distance - down * own.stride;
  return common(own.count, down, other.count) * common(own.length, along, other.length) +
         common(own.count, down + 1, other.count) * common(own.length, along - own.stride, other.length);
}

}  // namespace

Runs Region::in_whole(Bytes unit) const {
  const auto rounded_up = [&](int64_t address) { return (address + unit.count() - 1) & -unit.count(); };
  const int64_t start = rows_.start & -unit.count();
  const int64_t length = rounded_up(rows_.start + rows_.length) - start;
  if (rows_.count > 1 && length < rows_.stride) return {start, length, rows_.stride, rows_.count};
  return {start, rounded_up(end_) - start, 0, 1};
}

double Region::share_of_near(const Region& other, Bytes unit) const {
  const Runs own = in_whole(unit);
  const Runs theirs = other.in_whole(unit);
  if (own.count > 1 && own.stride == theirs.stride)
    return real(common_at_one_pitch(own, theirs)) / real(own.length * own.count);
  const double their_density = real(theirs.length * theirs.count) / real(span_of(theirs));
  return their_density * real(common(span_of(own), theirs.start - own.start, span_of(theirs))) /
         real(span_of(own));
}

}  // namespace cubesim
