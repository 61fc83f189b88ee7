// The lines of GM that a transfer reads, and how much two transfers have in common.
#pragma once

#include "isa/tiles/tile.h"

namespace cubesim {

class Region {
 public:
  Region() = default;
  // `rows` are at device addresses.
  explicit Region(const Runs& rows)
      : rows_(rows), end_(rows.start + (rows.count - 1) * rows.stride + rows.length) {}

  // The share of these rows' pieces, of size `unit`, a power of two, that `other` touches too. Exact for rows
  // at one aligned pitch; otherwise an average over where the rows may fall.
  double share_touched_by(const Region& other, Bytes unit) const {
    const bool apart = rows_.start >= other.end_ + unit.count() || other.rows_.start >= end_ + unit.count();
    return apart || rows_.count == 0 || other.rows_.count == 0 ? 0 : share_of_near(other, unit);
  }

 private:
  double share_of_near(const Region& other, Bytes unit) const;
  Runs in_whole(Bytes unit) const;

  Runs rows_{};
  int64_t end_ = 0;
};

}  // namespace cubesim
