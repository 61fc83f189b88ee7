// From L1 towards the cube: tmov and textract.
#include <algorithm>

#include "base/error.h"
#include "isa/pto/ops.h"
#include "isa/pto/stores.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_moves.h"
#include "isa/pto/views.h"

namespace cubesim::pto {
namespace {

bool transposes(const TileHandle& from, const TileHandle& to) {
  return (from.layout == Layout::kNz && to.space == Space::kL0b) ||
         (from.layout == Layout::kZn && to.space == Space::kL0a);
}

// The side of the squares in which a move transposes.
int64_t square_of(DType type) { return bits_of(type) <= 8 ? 32 : kFractalLines; }

void check_boxes(Reader& reader, const TileHandle& from, const TileHandle& to) {
  const int64_t square = square_of(to.type);
  if (transposes(from, to) && (from.rows | from.cols | to.rows | to.cols) % square != 0) {
    reader.breaks_rule(
        "A move that transposes {} works in squares of {}. Make the boxes of {} and {} multiples of that.",
        name_of(to.type), square, from.name, to.name);
  }
  if (from.layout != Layout::kNd || to.is_scale()) return;
  const int64_t unit = to.space == Space::kBt ? 64 : (to.space == Space::kFb ? 128 : 512);
  if (const int64_t bytes = packed_size(to.type, to.cols).count(); bytes % unit != 0) {
    reader.breaks_rule(
        "A row goes to {} in units of {} bytes, and that of {} has {}. Widen its box, and keep its valid "
        "shape.",
        title_of(to.space), unit, to.name, bytes);
  }
}

// A move that follows a fill of its source in the text, with no flag from MTE2 between them.
void note_unordered_fills(Reader& reader, const TileHandle& from) {
  for (const auto& [fill, tile] : reader.open_fills) {
    if (tile->storage == from.storage && (!from.storage.empty() || tile->address == from.address))
      reader.found.unordered_fills.insert(fill);
  }
}

// What a move that packs takes. An MX product reads K up to a multiple of 64.
Extents packed_extents(const Reader& reader, const TileHandle& to) {
  Extents extents{to.valid_rows, to.valid_cols};
  const auto is_scaled = [&](const auto& binding) { return binding.second == to.ordinal; };
  if (std::ranges::none_of(reader.known.scale_operands, is_scaled)) return extents;
  Expr& depth = to.space == Space::kL0a ? extents.cols : extents.rows;
  depth = larger(
      depth, smaller(divide_up(depth, kMxGranule) * kMxGranule, to.space == Space::kL0a ? to.cols : to.rows));
  return extents;
}

void add_move(Reader& reader, const TileHandle& from, const TileHandle& to, const Extents& start,
              bool extracts) {
  check_boxes(reader, from, to);
  if (to.space != Space::kFb) note_unordered_fills(reader, from);
  const bool narrow = transposes(from, to) && bits_of(to.type) <= 8 &&
                      !(extracts && to.space == Space::kL0a && !reader.has_a5_headers());
  const Extents room{smaller(to.rows, from.rows - start.rows), smaller(to.cols, from.cols - start.cols)};
  Extents moved{to.valid_rows, to.valid_cols};
  Operand target = box_of(reader, to);
  if (to.layout == Layout::kNd) {
    moved.cols = larger(moved.cols, smaller(divide_up(moved.cols, kMxGranule) * kMxGranule, room.cols));
  } else if (to.compact || narrow) {
    moved = packed_extents(reader, to);
    target = packed(reader, to, moved.rows, moved.cols);
  } else if (to.space != Space::kBt && to.space != Space::kFb) {
    // The whole box moves, padding and all.
    moved = {larger(moved.rows, room.rows), larger(moved.cols, room.cols)};
  }
  reader.out.add(
      transfer("move", target, box_of(reader, from).at(start.rows, start.cols), moved.rows, moved.cols));
}

void read_move(Reader& reader, Operation& op) {
  const TileHandle& from = reader.tile(data_operands(op, 1, 3).ins[0]);
  if (from.space == Space::kL0c) return read_sums_to_tile(reader, op);
  const TileHandle& to = reader.tile(data_operands(op, 1, 1).out);
  if (from.space == Space::kUb) return add_vector_move(reader, from, to);
  if (to.space != Space::kFb && (from.rows != to.rows || from.cols != to.cols)) {
    reader.breaks_rule(
        "pto.tmov needs equal boxes, but {} is {}x{} and {} is {}x{}. Make them equal, or use pto.textract.",
        from.name, from.rows, from.cols, to.name, to.rows, to.cols);
  }
  add_move(reader, from, to, {0, 0}, false);
}

void read_extract(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 3, op.operands.size());
  const TileHandle& from = reader.tile(names.ins[0]);
  const TileHandle& to = reader.tile(names.out);
  Extents start{reader.scalar(names.ins[1]), reader.scalar(names.ins[2])};
  if (from.space == Space::kL0c)
    return read_part_of_sums(reader, op, start, {0, 0}, {to.valid_rows, to.valid_cols});
  data_operands(op, 3, 3);
  if (from.space == Space::kUb) return add_vector_extraction(reader, from, to, start);
  if (to.is_scale())
    reader.breaks_rule(
        "The assembler allows no pto.textract of MX scales. Load each block of them apart, and use "
        "pto.tmov.");

  const int64_t line = line_elements(Space::kL1, from.type);
  const int64_t lines = is_fractal(from.layout) ? kFractalLines : 1;
  int64_t row_unit = by_column(from.layout) ? line : lines;
  int64_t col_unit = by_column(from.layout) ? lines : line;
  if (transposes(from, to)) row_unit = col_unit = square_of(to.type);
  reader.expect(both(equal(start.rows % row_unit, 0), equal(start.cols % col_unit, 0)),
                FindingKind::kAlignment,
                fmt::format("pto.textract starts at [{{}}, {{}}], but the chip moves whole fractals{}. Start "
                            "on a multiple of [{}, {}].",
                            reader.has_a5_headers() ? ", and rounds the start down" : "", row_unit, col_unit),
                {start.rows, start.cols});
  if (reader.has_a5_headers()) start = {start.rows / row_unit * row_unit, start.cols / col_unit * col_unit};
  reader.expect(both(at_least(from.rows - to.rows, start.rows), at_least(from.cols - to.cols, start.cols)),
                FindingKind::kBounds,
                fmt::format("The box of {}, {}x{}, must lie inside that of {}, {}x{}, and from [{{}}, {{}}] "
                            "it does not. Extract a smaller box.",
                            to.name, to.rows, to.cols, from.name, from.rows, from.cols),
                {start.rows, start.cols});
  add_move(reader, from, to, start, true);
}

}  // namespace

OpTable move_ops() { return {{"pto.tmov", read_move}, {"pto.textract", read_extract}}; }

}  // namespace cubesim::pto
