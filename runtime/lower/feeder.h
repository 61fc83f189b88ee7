// Writes one operand's way from GM through L1 into L0, with its scales or indices in step.
//
// Everything here is in A's terms, [width, k]; for B each tile is turned as it is written.
#pragma once

#include "runtime/lower/weight_handover.h"

namespace cubesim {

class Feeder {
 public:
  Feeder(Builder& out, const Job& job, const Chip& chip, bool left);

  const Ring& ring() const { return ring_; }
  // Only for narrow weights.
  const std::optional<WeightHandover>& handover() const { return handover_; }
  void begin_pass(const Pass& pass);
  // Loads a chunk of K, runs `use` while it is in L1, and frees it. `also_load` shares the chunk's flags.
  void with_chunk(const Piece& k, const std::function<void()>& also_load, const std::function<void()>& use);
  // The vector cores' side of `with_chunk`, for narrow weights. `make` writes those columns at `to`'s origin.
  void supply_chunk(const Piece& k, const std::function<void(const Piece& width, const Operand& to)>& make);

  struct InL0 {
    Operand data;
    std::optional<Operand> side;
  };
  InL0 move(const Piece& width, const Piece& k, const Expr& slot);

 private:
  Operand box(Space space, DType type, const Expr& address, const Expr& width, const Expr& depth,
              Layout layout = Layout::kNative) const;
  Operand at(const Operand& tile, const Expr& width, const Expr& depth) const {
    return left_ ? tile.at(width, depth) : tile.at(depth, width);
  }
  Instruction sized(std::string_view opcode, const Operand& to, const Operand& from, const Expr& width,
                    const Expr& depth) const;
  void fill(const Operand& to, const Expr& depth, double value);
  void load_by_strips(const Operand& to, const Operand& from, const Matrix& source, const Expr& depth);
  void load(const Operand& to, const Operand& from, const Matrix& source, const Expr& depth);
  void place_chunk(const Piece& k);
  void when_fresh(const std::function<void()>& fetch);
  void load_data(const Piece& k);
  void load_side(const Piece& k);

  Builder& out_;
  const Job& job_;
  const Chip& chip_;
  const bool left_;
  const std::string name_;
  const Factor& factor_;
  const Feed& feed_;
  Ring ring_;
  std::optional<WeightHandover> handover_;
  Expr held_, kept_slot_, side_slot_, side_start_;  // variables that outlive a pass

  Piece width_, slice_, chunk_;
  Expr fresh_;
  Operand source_, side_source_, in_l1_, side_in_l1_;
};

}  // namespace cubesim
