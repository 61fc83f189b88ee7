// What the writers of the cube and vector sections share.
#pragma once

#include "isa/program/builder.h"
#include "runtime/schedule/tiling.h"

namespace cubesim {

// Slots that one pipe fills and another empties. It owns the pairing of the flags both ways: each slot has an
// id, and is primed as free at the start and drained at the end.
class Ring {
 public:
  Ring(Builder& out, const std::string& name, Pipe producer, Pipe consumer, int64_t first_id, int64_t depth)
      : out_(out),
        producer_(producer),
        consumer_(consumer),
        first_id_(first_id),
        depth_(depth),
        slot_(depth > 1 ? out.variable(name, 0) : 0) {}

  const Expr& slot() const { return slot_; }
  void prime() const { each_free_flag(set_flag); }
  void drain() const { each_free_flag(wait_flag); }
  void acquire() const { out_.add(wait_flag(consumer_, producer_, first_id_ + slot_)); }
  void hand_over() const {
    out_.add(set_flag(producer_, consumer_, first_id_ + slot_));
    out_.add(wait_flag(producer_, consumer_, first_id_ + slot_));
  }
  void release() const {
    out_.add(set_flag(consumer_, producer_, first_id_ + slot_));
    advance();
  }
  void advance() const {
    if (depth_ > 1) out_.assign(slot_, 1 - slot_);
  }

 private:
  void each_free_flag(Instruction (*flag)(Pipe, Pipe, const Expr&)) const {
    for (int64_t i = 0; i < depth_; ++i) out_.add(flag(consumer_, producer_, first_id_ + i));
  }

  Builder& out_;
  Pipe producer_, consumer_;
  int64_t first_id_, depth_;
  Expr slot_;
};

inline constexpr int64_t kPassesInFlight = 2;
// The L1 tiles that a block's ring of widened weights holds in GM.
inline constexpr int64_t kWeightRingSlots = 3;

// One product in the launch, with all that was decided about it.
struct Job {
  const Product& product;
  Schedule schedule;
  Tiling tiling;
  int64_t first_unit;  // the units of the jobs before it, which set the block that it starts on
  Matrix workspace;    // for sums that the vector cores finish
  Slots sums_in_ub;  // in its place, where the fixpipe reaches UB: each holds a vector core's share of a pass
  Matrix weight_ring;  // for widened weights, where the vector cores cannot reach L1

  bool reduces() const { return tiling.slices > 1 && !product.adds_atomically(); }
  bool streams_to_vector() const { return !reduces() && product.needs_vector(); }
  bool ends_on_vector() const { return stores_to_workspace(product, tiling); }
  // Passes that the cube may be ahead of the vector cores.
  int64_t passes_in_flight() const { return sums_in_ub.count > 0 ? sums_in_ub.count : kPassesInFlight; }
};

// The ids of the cross-core flags.
inline constexpr int64_t kSumsReady = 0, kSumsTaken = 1, kAllCubesDone = 2, kWeightsReady = 3,
                         kWeightsTaken = 4;

// Where one pass over K works.
struct Pass {
  BatchIndex batch;
  Expr slice;
  Piece k;
  Piece tile_m, tile_n;  // the L1 tile
  Piece m, n;
};

// The loops over a block's share of a job. Both sections use them, so they meet the passes in one order.
void for_each_pass(Builder& out, const Job& job, const std::function<void(const Pass&)>& body);

BatchIndex split_batch(Builder& out, const Shape& batch, const Expr& linear);
// The matrix of one batch; this may read an address from a table.
Operand batch_matrix(Builder& out, const Matrix& matrix, const BatchIndex& batch);
// The slot of the workspace that a block's pass goes through.
Operand pass_workspace(const Job& job, const Expr& slot);

// The rows that each vector core takes of so many, in whole fractals.
Expr fractal_share(const Expr& rows, const Chip& chip);
// The slot of UB that a vector core's share of a pass goes to.
Operand pass_in_ub(const Job& job, const Expr& slot, const Chip& chip);

Operand local_tile(Space space, DType type, const Expr& address, const Expr& rows, const Expr& cols,
                   Layout layout = Layout::kNative);
// Sets `rows` and `cols` only where they are not the default.
Instruction transfer(std::string_view opcode, const Operand& to, const Operand& from, const Expr& rows,
                     const Expr& cols);
// ReLU, the tensor's scale and saturation, for a fixpipe or a cast.
void add_conversion(Instruction& instruction, const Conversion& conversion);

}  // namespace cubesim
