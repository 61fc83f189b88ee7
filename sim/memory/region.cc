#include "sim/memory/region.h"

namespace cubesim {

Region::Region(const Runs& rows, Bytes unit) {
  if (rows.count == 0) return;
  begin_ = rows.start;
  reach_ = rows.end() + unit.count();
  const auto rounded_up = [&](int64_t address) { return (address + unit.count() - 1) & -unit.count(); };
  const int64_t start = rows.start & -unit.count();
  const int64_t length = rounded_up(rows.start + rows.length) - start;
  if (rows.count == 1 || length >= rows.stride) {
    pieces_ = {start, rounded_up(rows.end()) - start, 0, 1};
    return;
  }
  pieces_ = {start, length, rows.stride, rows.count};
  row_ = start / rows.stride;
  column_ = start % rows.stride;
}

double Region::average_share(const Region& other) const {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const Runs& theirs = other.pieces_;
  const int64_t own_span = pieces_.end() - pieces_.start;
  const int64_t their_span = theirs.end() - theirs.start;
  const double their_density = real(theirs.length * theirs.count) / real(their_span);
  return their_density * real(overlap(own_span, theirs.start - pieces_.start, their_span)) / real(own_span);
}

}  // namespace cubesim
