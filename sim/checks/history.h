// The latest reads and writes of each distinct window of one memory, by pipe.
#pragma once

#include "isa/op.h"

namespace cubesim {

struct Touch {
  Tile tile;
  Bytes begin, end;  // enclose its bytes
  uint32_t tick;
  int32_t line;
  int64_t sequence;
  Opcode opcode;
  bool unit_flag;
};
Touch touch_of(const Op& op, const Tile& tile, uint32_t tick, int64_t sequence);

struct Overlap {
  Bytes first, size;
  explicit operator bool() const { return size > Bytes(0); }
};
Overlap overlap(const Touch& a, const Touch& b);

class History {
 public:
  void add(Pipe pipe, bool write, const Touch& touch);
  // The newest one after tick `known` that shares a byte with `touch`. In a sound kernel few are that new.
  const Touch* newest(Pipe pipe, bool write, uint32_t known, const Touch& touch) const;

 private:
  struct List {
    std::vector<Touch> touches;  // oldest first
    size_t distinct = 0;
  };
  PerPipe<std::array<List, 2>> lists_;
};

}  // namespace cubesim
