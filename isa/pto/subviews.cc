// Handles on the bytes of another tile. None of these moves data.
#include <algorithm>

#include "base/error.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"

namespace cubesim::pto {
namespace {

const TileHandle& parent_of(Reader& reader, const Operation& op) {
  if (op.operands.empty() || op.results.size() != 1) fail("write it as %view = {} %tile ...", op.name);
  return reader.tile(op.operands[0]);
}

void define_view(Reader& reader, const Operation& op, TileHandle& view, const TileHandle& parent,
                 const Expr& address) {
  if (view.space != parent.space)
    fail("a view lies in the buffer of its tile; give {} the loc of {}", view.name, parent.name);
  view.address = reader.out.let("address", address);
  view.storage = parent.storage;
  view.depth = parent.depth;
  reader.define(op, &view);
}

// The nth list in square brackets; empty if there is none.
std::vector<Expr> bracketed(const Reader& reader, const Operation& op, size_t nth) {
  for (const Token& token : op.tokens) {
    if (token.is_group('[') && nth-- == 0) return reader.scalars(&token);
  }
  return {};
}

struct Placement {
  Expr elements;  // from the parent's first
  int64_t pitch;
};

Placement place_in(Reader& reader, const TileHandle& parent, const Expr& row, const Expr& col) {
  const Layout layout = parent.space == Space::kL0c ? Layout::kNz : parent.layout;
  if (layout == Layout::kNative || fractals_follow_lines(layout))
    refuse(fmt::format("a subview of {}, which is not a vec, mat or acc tile of the usual layouts,",
                       parent.name));
  const bool columns = by_column(layout);
  const Expr& line = columns ? col : row;
  const Expr& along = columns ? row : col;
  if (!is_fractal(layout)) {
    const int64_t pitch = parent.pitch != 0 ? parent.pitch : (columns ? parent.rows : parent.cols);
    return {line * pitch + along, pitch};
  }
  const int64_t width = line_elements(parent.space, parent.type);
  const int64_t pitch =
      parent.pitch != 0 ? parent.pitch : round_up(columns ? parent.cols : parent.rows, kFractalLines);
  reader.expect(
      both(equal(line % kFractalLines, 0), equal(along % width, 0)), FindingKind::kAlignment,
      fmt::format("This view of {} starts at [{{}}, {{}}], inside a fractal. Start it on one.", parent.name),
      {row, col});
  return {(along / width * pitch + line) * width, pitch};
}

void read_subview(Reader& reader, Operation& op) {
  const TileHandle& parent = parent_of(reader, op);
  const std::vector<Expr> start = bracketed(reader, op, 0);
  const std::vector<Expr> sizes = bracketed(reader, op, 1);
  std::vector<Expr> valid = bracketed(reader, op, 2);
  const auto is_a_size = [](const Expr& size) {
    return size.constant().value_or(-1) >= 0 && !size.is_real();
  };
  if (start.size() != 2 || sizes.size() != 2 || !std::ranges::all_of(sizes, is_a_size))
    fail("write it as {} %tile[%row, %column] sizes [ROWS, COLUMNS]", op.name);
  if (*sizes[0].constant() > parent.rows || *sizes[1].constant() > parent.cols)
    fail("this view is larger than {}, which is {}x{}; make it smaller", parent.name, parent.rows,
         parent.cols);
  TileType type{parent};
  if (std::ranges::any_of(op.tokens, [](const Token& token) { return token.is("->"); })) {
    type = read_tile_type(reader, op.result_type(), op.results[0], true);
    if (valid.empty())
      valid = {smaller(type.tile.valid_rows, sizes[0]), smaller(type.tile.valid_cols, sizes[1])};
  } else if (valid.empty()) {
    valid = {larger(smaller(sizes[0], parent.valid_rows - start[0]), 0),
             larger(smaller(sizes[1], parent.valid_cols - start[1]), 0)};
  }
  TileHandle& view = add_typed_tile(reader, type, valid);
  view.name = op.results[0];
  view.rows = *sizes[0].constant();
  view.cols = *sizes[1].constant();
  view.layout = parent.layout;
  const Placement placement = place_in(reader, parent, start[0], start[1]);
  view.pitch = placement.pitch;
  view.end_of_parent = parent.end_of_parent.value_or(parent.address + size_of(parent).count());
  const Expr inside = both(both(at_least(start[0], 0), at_least(parent.rows - start[0], view.valid_rows)),
                           both(at_least(start[1], 0), at_least(parent.cols - start[1], view.valid_cols)));
  reader.expect(either(inside, either(less(view.valid_rows, 1), less(view.valid_cols, 1))),
                FindingKind::kBounds,
                fmt::format("From [{{}}, {{}}], this view reaches outside {}, which is {}x{}. Start it "
                            "earlier, or make it smaller.",
                            parent.name, parent.rows, parent.cols),
                start);
  define_view(reader, op, view, parent, parent.address + placement.elements * bits_of(parent.type) / 8);
}

void read_reinterpretation(Reader& reader, Operation& op) {
  const TileHandle& parent = parent_of(reader, op);
  const TileType type = read_tile_type(reader, op.result_type(), op.results[0], true);
  const bool same_shape = type.tile.rows == parent.rows && type.tile.cols == parent.cols;
  TileHandle& view =
      add_typed_tile(reader, type,
                     {same_shape && type.dynamic_rows ? parent.valid_rows : type.tile.valid_rows,
                      same_shape && type.dynamic_cols ? parent.valid_cols : type.tile.valid_cols});
  if (same_shape && view.layout == parent.layout && bits_of(view.type) == bits_of(parent.type))
    view.pitch = parent.pitch;
  define_view(reader, op, view, parent, parent.address);
}

TileHandle& copy_of(Reader& reader, const Operation& op, const TileHandle& parent) {
  if (op.operands.size() != 2) fail("{} takes a tile and one number; check its operands", op.name);
  TileHandle& copy = add_typed_tile(reader, {parent});
  copy.name = op.results[0];
  copy.copies = 0;
  copy.end_of_parent.reset();
  return copy;
}

void read_assignment(Reader& reader, Operation& op) {
  const TileHandle& parent = parent_of(reader, op);
  TileHandle& moved = copy_of(reader, op, parent);
  define_view(reader, op, moved, parent, reader.scalar(op.operands[1]));
}

void read_one_of_many(Reader& reader, Operation& op) {
  const TileHandle& many = parent_of(reader, op);
  if (many.copies == 0) fail("{} is not a multi-tile; make one with pto.alloc_multi_tile", many.name);
  TileHandle& one = copy_of(reader, op, many);
  const Expr index = reader.scalar(op.operands[1]);
  reader.out.add(
      Check{both(at_least(index, 0), less(index, many.copies)),
            Severity::kError,
            FindingKind::kBounds,
            fmt::format("{} has {} copies, and this takes copy {{}}. Take the index modulo the count.",
                        many.name, many.copies),
            {index}});
  define_view(reader, op, one, many, many.address + index * size_of(one).count());
}

}  // namespace

OpTable subview_ops() {
  return {{"pto.subview", read_subview},           {"pto.subset", read_subview},
          {"pto.treshape", read_reinterpretation}, {"pto.bitcast", read_reinterpretation},
          {"pto.tassign", read_assignment},        {"pto.multi_tile_get", read_one_of_many}};
}

}  // namespace cubesim::pto
