// The latest reads and writes of each distinct window of one memory, by pipe.
#pragma once

#include "sim/stream/source.h"

namespace cubesim {

// One instruction's access to one window.
struct Footprint {
  Tile tile;
  Bytes begin, end;  // enclose its bytes
  uint32_t tick;
  Space source;  // where the instruction's first source lies
  bool is_scratch = false;
  int64_t sequence;
  const Site* site;
  const OpDef* def;

  int line() const { return site->place.line; }
};

Footprint footprint_of(const Issued& op, const Tile& tile, uint32_t tick);

struct Overlap {
  Bytes first, size;
  explicit operator bool() const { return size > Bytes(0); }
};
Overlap overlap(const Footprint& a, const Footprint& b);

enum class Direction : uint8_t { kRead, kWrite };

class History {
 public:
  void add(Pipe pipe, Direction direction, const Footprint& footprint);
  // The newest one after tick `known` that shares a byte with `footprint`. In a sound kernel few are that
  // new. Those from tick `before` on do not count.
  const Footprint* newest(Pipe pipe, Direction direction, uint32_t known, const Footprint& footprint,
                          uint32_t before = UINT32_MAX) const;

  // Calls visit(pipe, direction, earlier) for the newest access of each other pipe and direction that
  // conflicts with this one and comes after that pipe's tick in `known`.
  template <class Visit>
  void for_each_conflict(Pipe own, Direction direction, const PerPipe<uint32_t>& known,
                         const Footprint& footprint, Visit&& visit) const {
    for (const Pipe pipe : kEveryPipe) {
      if (pipe == own) continue;
      for (const Direction theirs : {Direction::kWrite, Direction::kRead}) {
        if (theirs == Direction::kRead && direction == Direction::kRead) continue;
        if (lists_[pipe][theirs].latest_tick <= known[pipe]) continue;
        if (const Footprint* earlier = newest(pipe, theirs, known[pipe], footprint))
          visit(pipe, theirs, *earlier);
      }
    }
  }

 private:
  struct List {
    std::vector<Footprint> footprints;  // oldest first
    uint32_t latest_tick = 0;
    size_t distinct = 0;
  };

  PerPipe<EnumArray<Direction, List, 2>> lists_;
};

inline Direction direction_of(const TileUse& use) {
  return use.writes() ? Direction::kWrite : Direction::kRead;
}

}  // namespace cubesim
