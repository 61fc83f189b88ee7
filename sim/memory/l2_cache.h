// Which lines are in L2: fully associative, least recently used, write-back, with four sectors to a line.
//
// A list would cost more than all the rest of a timing run. Instead each line keeps the epoch of its last
// use, and eviction drops the oldest epoch whole. An epoch holds about 1/256 of the capacity.
#pragma once

#include "base/storage.h"
#include "sim/events/events.h"

namespace cubesim {

class L2Cache {
 public:
  // `sector` is a power of two.
  L2Cache(Bytes capacity, Bytes sector);

  // Makes room to follow the addresses below `end`.
  void cover(Bytes end);
  // `rows` are at device addresses. The requests are left for the caller to count.
  Transfer access(const Runs& rows, Access access);
  // Writes every dirty line back, in no time.
  void clean();
  // Straight to or from HBM.
  Transfer bypass(const Runs& rows, Access access) const;

 private:
  struct Epoch {
    int64_t lines = 0, dirty_sectors = 0;
  };

  // Some lines that had one stamp, and were asked for the same sectors.
  struct Change {
    uint32_t before = 0, wanted = 0, after = 0;
    int64_t lines = 0;
  };

  bool is_dirty(uint32_t stamp) const;
  Change change_to(uint32_t stamp, uint32_t wanted, bool write) const;
  // Moves the lines to the present epoch, and returns the sectors that hit.
  int64_t account_for(const Change& change);
  // Returns the dirty bytes that go out to make room for `allocated`.
  Bytes evict(Bytes allocated);

  Bytes sector_;
  int sector_shift_;
  int64_t capacity_lines_;
  Storage stamps_;  // for each line of GM: its epoch, a dirty bit, and a bit for each sector
  std::vector<Epoch> epochs_{2};
  uint32_t oldest_ = 1;
  uint32_t first_dirty_ = 0;  // in earlier epochs the dirty bit means nothing
  int64_t resident_ = 0;
  Bytes unwritten_;  // dirty bytes of dropped epochs, which leave as new lines take their places
};

}  // namespace cubesim
