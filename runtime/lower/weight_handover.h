// How tiles of widened weights pass from the vector cores to the cube core: straight into L1 where the chip
// has that route, and otherwise through a ring in GM, which is small enough to stay in L2.
#pragma once

#include "runtime/lower/pieces.h"

namespace cubesim {

// Each section has one, and they take the same turns.
class WeightHandover {
 public:
  WeightHandover(Builder& out, const Job& job, const Chip& chip);

  bool through_gm() const { return static_cast<bool>(job_.weight_ring); }
  // This turn's slot of the ring.
  Operand slot_in_gm() const;

  // For the cube core.
  void prime() const;
  void await_tile() const;
  void free_tile() const;

  // For the vector cores.
  void await_room() const;
  void announce_tile() const;
  void drain() const;

 private:
  int64_t slots() const { return through_gm() ? kWeightRingSlots : job_.tiling.b.depth; }
  Pipe reader() const { return through_gm() ? Pipe::kMte2 : Pipe::kMte1; }
  void wait(int64_t id, Pipe pipe) const;
  void end_turn(int64_t id, Pipe pipe) const;

  Builder& out_;
  const Job& job_;
  const Chip& chip_;
  Expr slot_;
};

}  // namespace cubesim
