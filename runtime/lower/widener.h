// Writes the vector cores' part in feeding narrow weights to the cube: they widen each L1 tile of B, a strip
// at a time.
//
// Rows and columns here are those of B as it is stored.
#pragma once

#include "runtime/lower/feeder.h"
#include "runtime/lower/vector_staging.h"

namespace cubesim {

class Widener {
 public:
  Widener(Builder& out, const Job& job, const Chip& chip, VectorStaging& staging);

  void supply(const Pass& pass);
  void finish() const { feeder_.handover()->drain(); }

 private:
  // The scales or the zeros of a strip.
  struct GroupValues {
    const Matrix& matrix;
    int64_t quarter;  // which of a buffer holds them
    Operand source;
  };

  VectorStaging::Strip strip_size() const;
  Operand group_tile(const GroupValues& values, DType type, const Expr& buffer) const;
  Operand converted(const GroupValues& values) const;
  void widen_tile(const Piece& rows, const Piece& cols, const Operand& to);
  void fetch_strip(const Operand& into);
  void widen_strip(const Operand& to);
  void apply(std::string_view opcode, const Operand& to, const Operand& from, const GroupValues& values);

  Builder& out_;
  const Job& job_;
  const Chip& chip_;
  VectorStaging& staging_;
  const NarrowWeights& weights_;
  const bool turned_;
  const int64_t tile_cols_;
  const VectorStaging::Strip strip_;
  Feeder feeder_;
  Operand codes_;
  GroupValues scales_, zeros_;
  Piece rows_, cols_;              // of the strip
  Piece group_rows_, group_cols_;  // the groups that it reaches into
};

}  // namespace cubesim
