// A .pto operation on vec tiles, on its way to one instruction. Operands and settings go by their names in
// .tile text.
#pragma once

#include "isa/pto/views.h"

namespace cubesim::pto {

class Draft {
 public:
  explicit Draft(std::string_view opcode) : instruction_{.def = op_named(opcode)} {}

  Draft& tile(std::string_view role, const Operand& operand);
  Draft& set(std::string_view setting, const Expr& value = 1);
  Draft& word(std::string_view setting, std::string_view value);
  Draft& clip(const Extents& extents) { return set("rows", extents.rows).set("cols", extents.cols); }
  // The number that stands for `b`.
  Draft& scalar(const Expr& value) { return set(value.is_real() ? "p" : "n", value); }
  bool takes(std::string_view setting) const;
  void add_to(Reader& reader) { reader.out.add(std::move(instruction_)); }

 private:
  const Attr& attr_named(std::string_view setting) const;

  Instruction instruction_;
};

// The inputs of `ins(...)`, taken in order, and the tile of `outs(...)`.
class VectorOperands {
 public:
  // With one tile in `outs`, unless it is told of more.
  VectorOperands(Reader& reader, Operation& op, size_t most_outs = 1);

  const TileHandle& out() const { return vec_tile(outs_[0]); }
  const std::vector<std::string>& outs() const { return outs_; }
  size_t left() const { return ins_.size() - next_; }
  bool next_is_tile() const { return left() > 0 && reader_.is_tile(ins_[next_]); }
  const std::string& name();
  const TileHandle& tile() { return vec_tile(name()); }
  Expr scalar() { return reader_.scalar(name()); }
  // The optional scratch tile, if the next input is a tile and the chip's library uses it. A5's mostly does
  // not.
  std::optional<Operand> scratch(bool used_on_a5 = false);

  // Gives the draft its destination and any scratch tile that is left, and adds it. No other input may be
  // left.
  void finish(Draft& draft, const Operand& destination);
  void finish(Draft& draft);

 private:
  const TileHandle& vec_tile(const std::string& value) const;

  Reader& reader_;
  const Operation& op_;
  std::vector<std::string> ins_, outs_;
  size_t next_ = 0;
};

inline Extents valid_shape(const TileHandle& tile) { return {tile.valid_rows, tile.valid_cols}; }
// An instruction repeats an extent of 1, where the chip reads on past the box. Whether it would do so here.
Expr would_repeat(const Extents& source, const Extents& covered);
// The source's box, and an error if it would be repeated.
Operand unrepeated(Reader& reader, const Operation& op, const TileHandle& source, const Extents& covered);
// With an extent of 1, and so repeated.
Operand first_column(Reader& reader, const TileHandle& tile);
Operand first_row(Reader& reader, const TileHandle& tile);
// The same bytes, of a row-major tile, as elements of another type.
Operand retyped(Operand operand, DType type);

}  // namespace cubesim::pto
