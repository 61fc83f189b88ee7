// The unit flag: a full bit for each 512 bytes of L0C, on which the cube and the fixpipe wait for each other.
// An instruction that writes L0C needs its blocks empty, and one that reads it needs them full.
#pragma once

#include <boost/dynamic_bitset.hpp>

#include "sim/core/pipe_unit.h"

namespace cubesim {

class UnitFlags {
 public:
  explicit UnitFlags(Bytes l0c);

  // Stalls `unit` until the other pipe has begun on the op's blocks, and returns the earliest time at which
  // the op can end: it trails that pipe block by block. Nothing while a block is in the wrong state.
  std::optional<Moment> await(PipeUnit& unit, const Issued& op);
  // The op began as `start` says, and is through its last block at `end`.
  void flip(const Issued& op, Signal start, Moment end);
  // An instruction whose blocks are still full, if there is one.
  const Site* undrained() const;

 private:
  using Blocks = boost::dynamic_bitset<>;

  // An instruction that filled or emptied some blocks, and is still the last to have done so.
  struct Flip {
    Blocks blocks;
    Signal start;
    Moment end;
  };
  // A K loop asks about the same tile again and again.
  struct Memo {
    Tile tile;
    Blocks blocks;
  };

  const Blocks& blocks_of(const Op& op);

  Blocks full_;
  Memo filled_, emptied_;
  std::vector<Flip> flips_;
};

}  // namespace cubesim
