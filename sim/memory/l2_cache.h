// Which lines are in L2: fully associative, least recently used, write-back, with four sectors to a line.
//
// A list would cost more than all the rest of a timing run. Instead each line keeps the epoch of its last
// use, and eviction drops the oldest epoch whole. An epoch holds about 1/256 of the capacity.
#pragma once

#include "base/storage.h"
#include "sim/events.h"

namespace cubesim {

class L2Cache {
 public:
  L2Cache(Bytes capacity, const std::vector<Bytes>& argument_sizes);
  Transfer access(size_t argument, const Runs& rows, bool write);

 private:
  struct Epoch {
    int64_t lines = 0, dirty_sectors = 0;
  };

  Bytes evict();

  int64_t capacity_lines_;
  Storage stamps_;  // for each line of GM: its epoch, a dirty bit, and a bit for each sector
  std::vector<int64_t> first_lines_;
  std::vector<Epoch> epochs_{2};
  uint32_t oldest_ = 1;
  int64_t resident_ = 0;
};

}  // namespace cubesim
