// The pieces of GM that a transfer reads, and how much two transfers have in common.
#pragma once

#include <algorithm>

#include "isa/tiles/tile.h"

namespace cubesim {

class Region {
 public:
  // `rows` are at device addresses, and are grown to whole pieces of size `unit`, a power of two.
  Region(const Runs& rows, Bytes unit);

  // The share of these pieces that `other`, which has the same unit, touches too. Exact for rows at one
  // aligned pitch; otherwise an average over where the rows may fall.
  double share_touched_by(const Region& other) const {
    if (begin_ >= other.reach_ || other.begin_ >= reach_) return 0;
    if (pieces_.count == 1 || pieces_.stride != other.pieces_.stride) return average_share(other);
    // At one pitch, the rows of `other` meet those that they start in, and those after them.
    const bool wraps = other.column_ < column_;
    const int64_t down = other.row_ - row_ - (wraps ? 1 : 0);
    const int64_t along = other.column_ - column_ + (wraps ? pieces_.stride : 0);
    const int64_t common =
        common_bytes(other, down, along) + common_bytes(other, down + 1, along - pieces_.stride);
    return common == 0 ? 0
                       : static_cast<double>(common) / static_cast<double>(pieces_.length * pieces_.count);
  }

 private:
  // Of [0, length) and [start, start + other_length).
  static int64_t overlap(int64_t length, int64_t start, int64_t other_length) {
    return std::max<int64_t>(std::min(length, start + other_length) - std::max<int64_t>(start, 0), 0);
  }
  // If `other` starts `down` rows and `along` bytes further on.
  int64_t common_bytes(const Region& other, int64_t down, int64_t along) const {
    const int64_t width = overlap(pieces_.length, along, other.pieces_.length);
    return width == 0 ? 0 : width * overlap(pieces_.count, down, other.pieces_.count);
  }
  double average_share(const Region& other) const;

  Runs pieces_;
  int64_t begin_ = 0, reach_ = 0;  // rows that lie outside these addresses share nothing
  int64_t row_ = 0, column_ = 0;   // where it starts, if all of GM is rows at its pitch
};

}  // namespace cubesim
