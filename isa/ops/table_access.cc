// Gathers from a table in GM, and scatters to one.
//
// Time must not depend on values, so the table's window is only as much of its start as is moved, and the
// rest of the table counts as touched. The check for races between cores asks what the indices really reach.
#include <limits>

#include "base/error.h"
#include "isa/ops/element_moves.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using vector_attr::kElements;
using vector_role::kIndex;
using Element = Trace::Element;

const Role& table_role(const Op& op) { return op.out().space == Space::kGm ? Role::kOut : Role::kA; }
const Role& local_role(const Op& op) { return op.out().space == Space::kGm ? Role::kA : Role::kOut; }

// What one index moves: `length` elements of a row.
struct Piece {
  Element local, index;
  int64_t length, value;
  std::optional<Tile> in_table;
};

std::vector<Piece> pieces_of(const Op& op, const Memories& memories) {
  const Tile table = op.touched(table_role(op));
  const Tile& indices = op.tile(kIndex);
  const bool by_element = op.on(kElements);
  const int64_t length = by_element ? 1 : op.tile(local_role(op)).cols;
  const int64_t in_row = by_element ? table.cols : 1;
  std::vector<Piece> pieces;
  for (const int64_t value : read_integers(memories, indices)) {
    const int64_t position = std::ssize(pieces);
    const Element index{position / indices.cols, position % indices.cols};
    Piece& piece =
        pieces.emplace_back(Piece{by_element ? index : Element{position, 0}, index, length, value});
    if (value >= 0 && value / in_row < table.rows)
      piece.in_table = part_of(table, {value / in_row, value % in_row}, {1, length});
  }
  return pieces;
}

void shape_access(Op& op) {
  const Extents local = clipped(op, local_role(op));
  set_window(op, local_role(op), local);
  TileUse& table = op.operands[table_role(op)];
  Tile whole = table.tile;
  if (op.on(kElements)) {
    set_window(op, kIndex, local);
    const auto bounded = [](int64_t extent) {
      return std::clamp<int64_t>(extent, 0, std::numeric_limits<int32_t>::max());
    };
    table.tile = whole.with_extents(std::min<int64_t>(whole.rows, 1),
                                    std::min(whole.cols, bounded(local.rows) * bounded(local.cols)));
  } else {
    set_window(op, kIndex, op.tile(kIndex).cols == 1 ? Extents{local.rows, 1} : Extents{1, local.rows});
    whole.cols = local.cols;
    table.tile = whole.with_extents(std::min(whole.rows, local.rows), local.cols);
  }
  if (has_sane_fields(whole) && has_sane_fields(table.tile)) table.touch_up_to(whole);
}

bool table_fits(const Op& op, Diagnostics& diagnostics) {
  const Tile& table = op.tile(table_role(op));
  constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
  if (!table.empty() && table.box_rows <= kLargest && table.box_cols <= kLargest) return true;
  return diagnostics.reject(FindingKind::kBounds, "the table {} must have from 1 to {} rows and columns",
                            diagnostics.describe(table), kLargest);
}

OpDef table_op(std::string name, Space to, Space from) {
  OpDef def = vector_op(std::move(name), Flow::kTraced,
                        {{&Role::kA, Access::kRead, {from}}, ub_source(kIndex, kIndexTypes)});
  def.operands[0].spaces = {to};
  add_settings(def, {&kElements});
  def.routed = true;
  def.pipe_on = [](const Op& op, const CoreSpec& core) {
    if (core.vector_pipe_scatters) return Pipe::kVector;
    return table_role(op) == Role::kOut ? Pipe::kMte3 : Pipe::kMte2;
  };
  def.check_form = [](const Op& op) {
    require_one_data_type(op);
    require_row_major(op, table_role(op));
    if (op.tile(table_role(op)).step != 1) fail("a table has no step; remove it");
  };
  def.shape = shape_access;
  def.check_shape = table_fits;
  // MTE2 and MTE3 take a transfer for each index. The memory system gives the rest of the time.
  def.cost = [](const Op& op, const CoreSpec& core) {
    if (core.vector_pipe_scatters)
      return VectorWork(op, core, op.tile(local_role(op))).pass(CostClass::kGather).cost();
    return Cost{core.costs.transfer_issue * (op.tile(kIndex).rows * op.tile(kIndex).cols), {}};
  };
  def.stray_indices = [](const Op& op, const Memories& memories) {
    std::vector<StrayIndex> strays;
    for (const Piece& piece : pieces_of(op, memories)) {
      if (!piece.in_table) strays.push_back({&kIndex, piece.index, piece.value, &table_role(op)});
    }
    return strays;
  };
  def.reached = [](const Op& op, const Memories& memories) {
    std::vector<Tile> reached;
    for (const Piece& piece : pieces_of(op, memories)) {
      if (piece.in_table) reached.push_back(*piece.in_table);
    }
    return reached;
  };
  return def;
}

OpDef gather() {
  OpDef def = table_op("gather", Space::kUb, Space::kGm);
  def.trace = [](const Op& op, const Memories& memories, Trace& trace) {
    for (const Piece& piece : pieces_of(op, memories)) {
      for (int64_t i = 0; i < piece.length; ++i)
        trace.copies({piece.local.row, piece.local.col + i}, kIndex, piece.index);
    }
  };
  def.execute = [](const Op& op, const Memories& memories) {
    for (const Piece& piece : pieces_of(op, memories)) {
      const Tile to = part_of(op.out(), piece.local, {1, piece.length});
      if (piece.in_table) {
        copy_tile(memories.of(to), to, memories.of(*piece.in_table), *piece.in_table);
      } else {
        fill_tile(memories.of(to), to, 0);
      }
    }
  };
  return def;
}

OpDef scatter() {
  OpDef def = table_op("scatter", Space::kGm, Space::kUb);
  // Whatever is undefined is reported, if at the nearest place in the window that stands in for the real
  // ones.
  def.trace = [](const Op& op, const Memories& memories, Trace& trace) {
    for (const Piece& piece : pieces_of(op, memories)) {
      for (int64_t i = 0; i < piece.length; ++i) {
        const Element from{piece.local.row, piece.local.col + i};
        const Element to{std::min(from.row, op.out().rows - 1), std::min(from.col, op.out().cols - 1)};
        trace.mixes(to, kIndex, piece.index);
        trace.mixes(to, Role::kA, from);
      }
    }
  };
  def.execute = [](const Op& op, const Memories& memories) {
    for (const Piece& piece : pieces_of(op, memories)) {
      const Tile from = part_of(op.a(), piece.local, {1, piece.length});
      if (piece.in_table) copy_tile(memories.of(*piece.in_table), *piece.in_table, memories.of(from), from);
    }
  };
  return def;
}

}  // namespace

std::vector<OpDef> table_access_ops() { return {gather(), scatter()}; }

}  // namespace cubesim
