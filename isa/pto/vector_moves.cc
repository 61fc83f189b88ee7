#include "isa/pto/vector_moves.h"

#include "isa/pto/ops.h"
#include "isa/pto/stores.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_operation.h"

namespace cubesim::pto {
namespace {

// Within UB, or to L1.
void add_vector_copy(Reader& reader, const Operand& to, Operand from, const Extents& moved) {
  if (bits_of(from.type) == bits_of(to.type)) from.type = to.type;
  Draft(to.space == Space::kUb ? "vcopy" : "store")
      .tile("out", to)
      .tile("a", from)
      .clip(moved)
      .add_to(reader);
}

void read_insertion(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 3, op.operands.size());
  const TileHandle& from = reader.tile(names.ins[0]);
  const Extents start{reader.scalar(names.ins[1]), reader.scalar(names.ins[2])};
  if (from.space == Space::kL0c) return read_part_of_sums(reader, op, {0, 0}, start, valid_shape(from));
  data_operands(op, 3, 3);
  if (from.space != Space::kUb) refuse(fmt::format("a pto.tinsert from {}", title_of(from.space)));
  add_vector_copy(reader, box_of(reader, reader.tile(names.out)).at(start.rows, start.cols),
                  box_of(reader, from), valid_shape(from));
}

void read_concatenation(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const TileHandle& left = operands.tile();
  const TileHandle& right = operands.tile();
  const TileHandle& out = operands.out();
  Draft draft("vconcat");
  draft.tile("a", box_of(reader, left)).tile("b", box_of(reader, right)).set("a_cols", left.valid_cols);
  operands.finish(draft.clip({out.valid_rows, smaller(out.valid_cols, left.valid_cols + right.valid_cols)}));
}

void read_transposition(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const TileHandle& source = operands.tile();
  Draft draft("vtranspose");
  operands.finish(draft.tile("a", box_of(reader, source)).clip(valid_shape(source)));
}

}  // namespace

std::string_view pad_word(const TileHandle& tile) {
  return std::array{"zero", "zero", "max", "min"}[tile.pad];
}

void add_vector_extraction(Reader& reader, const TileHandle& from, const TileHandle& to,
                           const Extents& start) {
  // The copy itself reports every other way of leaving the box.
  const Expr repeats = would_repeat({from.rows - start.rows, from.cols - start.cols}, valid_shape(to));
  if (!repeats.is(0)) {
    reader.out.add(
        Check{equal(repeats, 0),
              Severity::kError,
              FindingKind::kBounds,
              fmt::format("From [{{}}, {{}}], {{}}x{{}} elements reach outside {}, which is {}x{}. Start "
                          "earlier, or extract fewer.",
                          from.name, from.rows, from.cols),
              {start.rows, start.cols, to.valid_rows, to.valid_cols}});
  }
  add_vector_copy(reader, box_of(reader, to), box_of(reader, from).at(start.rows, start.cols),
                  valid_shape(to));
}

void add_vector_move(Reader& reader, const TileHandle& from, const TileHandle& to) {
  Extents moved{smaller(from.valid_rows, to.valid_rows), smaller(from.valid_cols, to.valid_cols)};
  // A2 copies whole blocks of 32 bytes.
  if (!reader.has_a5_headers() && from.layout == Layout::kNd && to.layout == Layout::kNd) {
    if (from.rows != to.rows || from.cols != to.cols)
      reader.breaks_rule(
          "On A2 pto.tmov needs equal boxes, but {} is {}x{} and {} is {}x{}. Make them equal, or use "
          "pto.textract.",
          from.name, from.rows, from.cols, to.name, to.rows, to.cols);
    const int64_t block = line_elements(Space::kUb, to.type);
    moved.cols =
        larger(moved.cols, smaller(divide_up(moved.cols, block) * block, std::min(from.cols, to.cols)));
  }
  add_vector_copy(reader, box_of(reader, to), box_of(reader, from), moved);
}

void add_vector_padding(Reader& reader, const TileHandle& from, const TileHandle& to, bool in_place) {
  const auto pad = [&](const Extents& start, const Extents& covered, const Extents& kept) {
    Draft("vpad")
        .tile("out", box_of(reader, to).at(start.rows, start.cols))
        .tile("a", box_of(reader, from))
        .set("a_rows", kept.rows)
        .set("a_cols", kept.cols)
        .clip(covered)
        .word("pad", pad_word(to))
        .add_to(reader);
  };
  const Extents kept{smaller(from.valid_rows, to.valid_rows), from.valid_cols};
  if (!in_place || !(from.address == to.address) || from.cols != to.cols)
    return pad({0, 0}, {to.valid_rows, to.cols}, kept);
  // It touches only the padding, and kernels count on that: they put no flag between it and the load.
  pad({0, kept.cols}, {kept.rows, to.cols - kept.cols}, {0, 0});
  pad({kept.rows, 0}, {to.valid_rows - kept.rows, to.cols}, {0, 0});
}

OpTable vector_move_ops() {
  return {{"pto.tinsert", read_insertion},
          {"pto.tconcat", read_concatenation},
          {"pto.ttrans", read_transposition}};
}

}  // namespace cubesim::pto
