// The unit flag: a full bit for each 512 bytes of L0C, on which the cube and the fixpipe wait for each other.
#pragma once

#include <bitset>

#include "sim/core/flags.h"

namespace cubesim {

class UnitFlags {
 public:
  using Blocks = std::bitset<2048>;  // the largest L0C that a chip file may have

  // An instruction that filled or emptied some blocks, and is still the last to have done so.
  struct Flip {
    Blocks blocks;
    Signal start;
    Cycles end;
  };

  const Blocks& blocks_of(const Op& op) {
    const Tile& tile = op.opcode == Opcode::kMmad ? op.out() : op.a();
    // A K loop asks about the same tile again and again.
    auto& [last, blocks] = last_asked_[op.opcode == Opcode::kMmad ? 0 : 1];
    if (last == tile) return blocks;
    last = tile;
    Blocks found;
    Geometry(tile.whole_fractals()).for_each_runs([&](const Runs& runs) {
      for (int64_t i = 0, start = runs.start; i < runs.count; ++i, start += runs.stride) {
        const int64_t count =
            std::min<int64_t>(ceil_div(start + runs.length, kBlock) - start / kBlock, std::ssize(found));
        found |= ~Blocks() >> (found.size() - count) << (start / kBlock);
      }
    });
    return blocks = found;
  }

  // An mmad needs its blocks empty, and a fixpipe needs them full.
  bool allows(const Op& op, const Blocks& blocks) const {
    return (blocks & (op.opcode == Opcode::kMmad ? full_ : ~full_)).none();
  }
  const std::vector<Flip>& flips() const { return flips_; }
  const Flip* last_fill() const {
    const auto found =
        std::ranges::find_if(flips_, [&](const Flip& flip) { return (flip.blocks & full_).any(); });
    return found == flips_.end() ? nullptr : &*found;
  }

  void flip(Flip flip) {
    full_ ^= flip.blocks;
    for (Flip& older : flips_) older.blocks &= ~flip.blocks;
    std::erase_if(flips_, [](const Flip& older) { return older.blocks.none(); });
    flips_.push_back(std::move(flip));
  }

 private:
  static constexpr int64_t kBlock = 512;

  Blocks full_;
  std::array<std::pair<Tile, Blocks>, 2> last_asked_;
  std::vector<Flip> flips_;
};

}  // namespace cubesim
