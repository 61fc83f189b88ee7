#include "isa/pto/vector_transfers.h"

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_moves.h"
#include "isa/pto/vector_operation.h"

namespace cubesim::pto {
namespace {

struct Axis {
  Expr size, stride;
};

// The axes before the last, without those of size 1, and with dense neighbours merged. There is at least one.
std::vector<Axis> row_axes(const GmView& window) {
  std::vector<Axis> axes;
  for (size_t axis = 0; axis + 1 < window.shape.size(); ++axis) {
    const Axis next{window.shape[axis], window.strides[axis]};
    if (next.size.is(1)) continue;
    if (!axes.empty() && axes.back().stride == next.size * next.stride) {
      axes.back() = {axes.back().size * next.size, next.stride};
    } else {
      axes.push_back(next);
    }
  }
  // A pitch of 0 means dense to an instruction, so repeated rows go one by one.
  if (axes.empty() || axes.back().stride.is(0)) axes.push_back({1, window.shape.back()});
  return axes;
}

void visit_matrices(Reader& reader, GmView matrix, std::span<const Axis> axes, const Expr& first_row,
                    const std::function<void(const GmView&, const Expr&)>& visit) {
  if (axes.size() > 1) {
    return reader.out.loop("matrix", 0, axes[0].size, 1, [&](const Expr& index) {
      matrix.offset = matrix.offset + index * axes[0].stride;
      visit_matrices(reader, matrix, axes.subspan(1), (first_row + index) * axes[1].size, visit);
    });
  }
  matrix.shape = matrix.limits = {axes[0].size, matrix.shape.back()};
  matrix.strides = {axes[0].stride, matrix.strides.back()};
  matrix.origin = {0, 0};
  visit(matrix, first_row);
}

using Mover = std::function<void(const Operand& in_gm, const Operand& in_ub, const Extents& moved)>;

void move_lines(Reader& reader, GmView matrix, Layout layout, const TileHandle& tile, const Expr& first_row,
                const Mover& move) {
  const bool columns = layout == Layout::kDn;
  Extents moved = matrix_extents(reader, matrix);
  Expr& length = columns ? moved.rows : moved.cols;
  const Expr lines = columns ? moved.cols : moved.rows;
  const Expr window_length = std::exchange(length, columns ? tile.valid_rows : tile.valid_cols);
  if (!columns) matrix.limits = {moved.rows, moved.cols};
  Operand in_gm = matrix_operand(reader, matrix, layout, moved);
  if (!reader.has_a5_headers() && !(length == window_length) && !lines.is(1)) {
    reader.expect(
        either(equal(length, window_length), either(less(lines, 2), less(length, 1))), FindingKind::kShape,
        fmt::format(
            "The window's lines have {{}} elements and {} has {{}} valid ones, so the chip misplaces every "
            "line after the first. Make the two equal.",
            tile.name),
        {window_length, length});
    in_gm.pitch = in_gm.pitch - window_length + length;
  }
  if (bits_of(in_gm.type) == bits_of(tile.type)) in_gm.type = tile.type;
  // Lines past the box are really moved.
  Operand in_ub = box_of(reader, tile).at(first_row, 0);
  if (columns == by_column(tile.layout) && !is_fractal(tile.layout)) {
    Expr& box_lines = columns ? in_ub.box_cols : in_ub.box_rows;
    box_lines = larger(box_lines, first_row + lines);
  }
  move(in_gm, in_ub, moved);
}

// A load writes whole blocks of 32 bytes. Nothing if its lines are sure to end on one.
std::optional<Operand> rest_of_last_blocks(Operand tile, const Extents& moved) {
  const bool columns = by_column(tile.layout);
  const Expr& length = columns ? moved.rows : moved.cols;
  const int64_t block = line_elements(Space::kUb, tile.type);
  if (is_fractal(tile.layout) || bits_of(tile.type) < 8 || (length % block).is(0)) return std::nullopt;
  Expr& width = columns ? tile.box_rows : tile.box_cols;
  if (tile.pitch.is(0)) tile.pitch = divide_up(width, block) * block;
  width = divide_up(length, block) * block;
  (columns ? tile.box_cols : tile.box_rows) = columns ? tile.col + moved.cols : tile.row + moved.rows;
  (columns ? tile.row : tile.col) = length;
  return tile;
}

void move_window(Reader& reader, Operation& op, const GmView& window, const TileHandle& tile,
                 const Mover& move) {
  Layout layout = layout_of(reader, op, window, tile);
  if (layout == Layout::kNz) {
    require_rank(window, 5, "[1, C/C0, R/16, 16, C0]");
    const Extents moved = valid_shape(tile);
    return move(fractal_operand(reader, window, line_elements(Space::kUb, tile.type), moved),
                box_of(reader, tile), moved);
  }
  // A dense column lies in GM as a row does, whatever its view says.
  const bool is_dense_column = tile.cols == 1 && (window.unit_row_stride || window.shape.size() == 1);
  if (is_dense_column && tile.layout == Layout::kDn) layout = Layout::kDn;
  if ((layout == Layout::kDn) != by_column(tile.layout) && tile.rows > 1 && tile.cols > 1)
    reader.breaks_rule(
        "A transfer does not transpose {}. Pair an nd view with a row_major tile, and dn with col_major.",
        tile.name);
  if (layout == Layout::kDn && window.shape.size() > 2 && tile.cols == 1) {
    const std::vector<Axis> axes = row_axes(window);
    if (axes.size() == 1) {
      expect_inside(reader, window, window.shape);
      return for_each_matrix(reader, window, [&](const GmView& column, const Expr& /*first_row*/) {
        move_lines(reader, column, Layout::kDn, tile, 0, move);
      });
    }
  }
  if (layout == Layout::kDn) {
    GmView matrix = window;
    if (window.shape.size() == 1) {
      matrix.shape.emplace_back(1);
      matrix.limits.emplace_back(1);
      matrix.origin.emplace_back(0);
      matrix.strides.push_back(window.shape[0]);
    }
    return move_lines(reader, matrix, layout, tile, 0, move);
  }
  std::vector<Expr> reach = window.shape;
  reach.back() = tile.valid_cols;
  expect_inside(reader, window, reach);
  for_each_matrix(reader, window, [&](const GmView& matrix, const Expr& first_row) {
    move_lines(reader, matrix, layout, tile, first_row, move);
  });
}

}  // namespace

void for_each_matrix(Reader& reader, const GmView& window,
                     const std::function<void(const GmView&, const Expr&)>& visit) {
  if (window.shape.empty()) fail("a bare pointer has no shape; make a view of it first");
  visit_matrices(reader, window, row_axes(window), 0, visit);
}

Atomic take_atomic(Operation& op) {
  const size_t choice = choose("atomicType", op.attributes.take("atomicType").value_or("atomic_none"),
                               {"atomic_none", "atomic_add"});
  return choice == 0 ? Atomic::kNone : Atomic::kAdd;
}

void read_vector_load(Reader& reader, Operation& op, const GmView& window, const TileHandle& to) {
  move_window(reader, op, window, to, [&](const Operand& in_gm, const Operand& in_ub, const Extents& moved) {
    Draft load("load");
    if (to.pad != 0) {
      load.word("pad", pad_word(to));
    } else if (const auto rest = rest_of_last_blocks(in_ub, moved)) {
      load.tile("scratch", *rest);
    }
    load.tile("out", in_ub).tile("a", in_gm).clip(moved).add_to(reader);
  });
}

void read_vector_store(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 1, 1);
  const Atomic atomic = take_atomic(op);
  move_window(reader, op, reader.view(names.out), reader.tile(names.ins[0]),
              [&](const Operand& in_gm, const Operand& in_ub, const Extents& moved) {
                Instruction store = transfer("store", in_gm, in_ub, moved.rows, moved.cols);
                if (atomic != Atomic::kNone) store.set_word(Attr::kAtomic, atomic);
                reader.out.add(std::move(store));
              });
}

}  // namespace cubesim::pto
