#pragma once

#include <vector>

#include "isa/tiles/tile.h"

namespace cubesim {

// A bit for each byte of a memory, 0 at first. Half a byte counts as the whole.
class ByteSet {
 public:
  void assign(const Tile& tile, bool value);
  bool all(const Tile& tile, bool value) const;
  bool contains(int64_t byte) const {
    return byte / 64 < std::ssize(words_) && (words_[byte / 64] >> byte % 64 & 1) != 0;
  }

 private:
  bool in_full_words(const Geometry& geometry) const { return geometry.end_byte() <= 64 * full_words_; }

  int64_t full_words_ = 0;       // at the start; a kernel soon fills the part of a buffer that it uses
  Tile last_set_;                // a K loop asks about its accumulator at every step
  std::vector<uint64_t> words_;  // grows to the highest byte assigned
};

}  // namespace cubesim
