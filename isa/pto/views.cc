#include "isa/pto/views.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"

namespace cubesim::pto {
namespace {

std::optional<Layout> stated_layout(Operation& op) {
  constexpr std::array kLayouts = {Layout::kNd, Layout::kDn, Layout::kNz, Layout::kZz, Layout::kNn};
  const auto word = op.attributes.take("layout");
  if (!word) return std::nullopt;
  return kLayouts[choose("layout", *word, {"nd", "dn", "nz", "mx_a_zz", "mx_b_nn"})];
}

// One `max` inside another for each view would nest deeper than a saved program may.
Expr balanced_maximum(const Expr& known, const Expr& next) {
  const std::vector<Expr>& sides = known.operands();
  if (sides.empty() || known.op() != Operator::kMax || sides[0].terms() <= sides[1].terms())
    return larger(known, next);
  return larger(sides[0], balanced_maximum(sides[1], next));
}

// The first view gives an argument its shape, and all of them its size.
void declare_shape(Reader& reader, const GmView& view) {
  Expr span = view.offset + 1;
  for (size_t axis = 0; axis < view.shape.size(); ++axis)
    span = span + (view.shape[axis] - 1) * view.strides[axis];
  if (!std::ranges::all_of(view.shape, [&](const Expr& extent) { return reader.is_static(extent); }))
    reader.dynamic_arguments.insert(view.argument);
  declare_span(reader, view.argument, span);
  Argument& argument = reader.program.arguments[view.argument];
  if (argument.shape || reader.dynamic_arguments.contains(view.argument)) return;
  argument.shape = view.shape;
  const size_t rank = view.shape.size();
  if (rank >= 2 && !view.unit_col_stride && (view.unit_row_stride || view.stated == Layout::kDn))
    std::swap((*argument.shape)[rank - 2], argument.shape->back());
}

GmView source_of(Reader& reader, const Operation& op) {
  if (op.operands.empty()) fail("{} needs a pointer or a view to start from", op.name);
  return reader.view(op.operands[0]);
}

void read_make_view(Reader& reader, Operation& op) {
  GmView view = source_of(reader, op);
  view.shape = reader.scalars(find_value(op.tokens, "shape"));
  view.strides = reader.scalars(find_value(op.tokens, "strides"));
  const size_t rank = view.shape.size();
  if (rank == 0 || rank > kMaxRank || rank != view.strides.size())
    fail("give shape = [..] and strides = [..] of one length");
  view.origin.assign(rank, 0);
  view.limits = view.shape;
  view.stated = stated_layout(op);
  const auto is_constant = [](const Expr& expr) { return expr.constant().has_value(); };
  view.constant =
      std::ranges::all_of(view.shape, is_constant) && std::ranges::all_of(view.strides, is_constant);
  view.unit_col_stride = view.strides.back().is(1);
  view.unit_row_stride = rank >= 2 && view.strides[rank - 2].is(1);
  view.dense_columns = view.constant && view.unit_row_stride &&
                       (view.strides.back() == view.shape[rank - 2] || view.shape.back().is(1));
  declare_shape(reader, view);
  reader.define(op, std::move(view));
}

void read_partition(Reader& reader, Operation& op) {
  GmView window = source_of(reader, op);
  const std::vector<Expr> offsets = reader.scalars(find_value(op.tokens, "offsets"));
  window.shape = reader.scalars(find_value(op.tokens, "sizes"));
  if (offsets.empty() || offsets.size() != window.strides.size() || window.shape.size() != offsets.size())
    fail("give offsets = [..] and sizes = [..], each with the view's {} axes", window.strides.size());
  for (size_t axis = 0; axis < offsets.size(); ++axis) {
    window.offset = window.offset + offsets[axis] * window.strides[axis];
    window.origin[axis] = window.origin[axis] + offsets[axis];
  }
  reader.define(op, std::move(window));
}

void read_add_pointer(Reader& reader, Operation& op) {
  GmView pointer = source_of(reader, op);
  pointer.offset = pointer.offset + reader.scalar(op.operands.back());
  reader.define(op, std::move(pointer));
}

// Where the assembler would not take a view for the columns that its author means, cubesim does, and warns.
Layout matrix_layout(Reader& reader, const GmView& window, std::optional<Layout> stated,
                     const TileHandle& tile) {
  const bool tile_by_column = tile.layout != Layout::kNative && by_column(tile.layout);
  if (!window.constant && stated) return *stated;
  // A single row or column is both.
  if (window.unit_row_stride && window.unit_col_stride)
    return stated.value_or(tile_by_column ? Layout::kDn : Layout::kNd);
  const bool by_columns =
      !window.unit_col_stride && (window.unit_row_stride || (tile_by_column && !window.constant));
  if (by_columns && !window.dense_columns) {
    reader.breaks_rule(
        "cubesim reads this view by columns, but the assembler takes it for nd, and never reads its last "
        "stride. {}",
        window.constant ? "Make the view of whole, dense columns, and cut the window from that."
                        : "Add {layout = #pto.layout<dn>} to the view.");
    return Layout::kDn;
  }
  const Layout inferred = by_columns ? Layout::kDn : Layout::kNd;
  if (stated && stated != inferred) {
    reader.breaks_rule(
        "The view says {} but its constant strides say {}, and the assembler rejects that. Correct the "
        "attribute or the strides.",
        name_of(*stated), name_of(inferred));
  }
  return inferred;
}

void expect_one_matrix(Reader& reader, const GmView& window, size_t leading_axes) {
  for (size_t axis = 0; axis < leading_axes; ++axis) {
    const Expr& size = window.shape[axis];
    if (size.constant() && !size.is(1)) refuse("a window of more than one matrix");
    reader.expect(equal(size, 1), FindingKind::kShape,
                  "The window has {} matrices on axis {}, and a cube transfer moves one. Loop over them.",
                  {size, static_cast<int64_t>(axis)});
  }
}

}  // namespace

void declare_span(Reader& reader, size_t argument, const Expr& span) {
  std::optional<Expr>& known = reader.program.arguments[argument].span;
  if (!reader.is_static(span) || (known && known->terms() + span.terms() >= Expr::kMaxTerms))
    reader.dynamic_arguments.insert(argument);
  if (reader.dynamic_arguments.contains(argument) || known == span) return;
  known = known ? balanced_maximum(*known, span) : span;
}

Layout layout_of(Reader& reader, Operation& op, const GmView& window, const TileHandle& tile) {
  if (window.shape.empty()) fail("a bare pointer cannot be loaded or stored; make a view of it first");
  const std::optional<Layout> repeated = stated_layout(op);
  const std::optional<Layout> stated = window.stated ? window.stated : repeated;
  if (repeated && repeated != stated)
    reader.breaks_rule("This says {}, but its view says {}, which cubesim follows. Make the two agree.",
                       name_of(*repeated), name_of(*stated));
  if (tile.type == DType::kE8m0 && fractals_follow_lines(tile.layout)) {
    if (stated ? stated != tile.layout && !(window.constant && !is_fractal(*stated)) : !window.constant) {
      reader.breaks_rule(
          "The scales for {} are packed in GM, but the assembler would not read this view so. Give it "
          "{{layout = #pto.layout<{}>}}.",
          tile.name, tile.layout == Layout::kZz ? "mx_a_zz" : "mx_b_nn");
    }
    return tile.layout;
  }
  if (stated && fractals_follow_lines(*stated))
    fail("a view of MX scales loads into a ZZ or NN mat tile of f8E8M0; check the type of {}", tile.name);
  return stated == Layout::kNz ? Layout::kNz : matrix_layout(reader, window, stated, tile);
}

void require_rank(const GmView& window, size_t rank, std::string_view form) {
  if (window.shape.size() != rank)
    fail("this view has {} axes, and its layout needs the shape {}", window.shape.size(), form);
}

void expect_inside(Reader& reader, const GmView& window, const std::vector<Expr>& moved) {
  Expr empty = 0;
  for (const Expr& extent : moved) empty = either(empty, less(extent, 1));
  for (size_t axis = 0; axis < moved.size(); ++axis) {
    const Expr& start = window.origin[axis];
    const Expr& limit = window.limits[axis];
    const Expr inside = both(at_least(start, 0), at_least(limit - moved[axis], start));
    if (inside.is(1) || (start.is(0) && moved[axis] == limit)) continue;
    reader.expect(either(empty, inside), FindingKind::kBounds,
                  "This moves elements {} to {} of axis {}, where its view has {}. Nothing clips it, so the "
                  "excess is other data. Make the window and the valid shape smaller at the edge.",
                  {start, start + moved[axis] - 1, static_cast<int64_t>(axis), limit});
  }
}

Extents matrix_extents(Reader& reader, const GmView& window) {
  const size_t rank = window.shape.size();
  if (rank == 1) return {1, window.shape[0]};
  expect_one_matrix(reader, window, rank - 2);
  return {window.shape[rank - 2], window.shape.back()};
}

Operand matrix_operand(Reader& reader, const GmView& window, Layout layout, const Extents& moved) {
  const size_t rank = window.shape.size();
  const bool columns = layout == Layout::kDn;
  const Expr row_stride = rank > 1 ? window.strides[rank - 2] : Expr(columns ? 1 : 0);
  const Expr& inner_stride = columns ? row_stride : window.strides.back();
  const Expr& pitch = columns ? window.strides.back() : row_stride;
  if (!inner_stride.is(1)) {
    reader.expect(
        either(equal(inner_stride, 1), less(columns ? moved.rows : moved.cols, 2)), FindingKind::kChip,
        fmt::format("The view's stride along a {0} is {{}}, but a transfer of {1} never reads it, and takes "
                    "it as 1. Keep each {0}'s elements side by side, or state the other layout.",
                    columns ? "column" : "row", name_of(layout)),
        {inner_stride});
  }
  if (pitch.constant().value_or(0) == 0) {
    reader.expect(
        either(differs(pitch, 0), less(columns ? moved.cols : moved.rows, 2)), FindingKind::kLimit,
        "The stride from line to line is 0, which cubesim takes as dense lines. Move the lines one by one.");
  }
  std::vector<Expr> extents(rank, 1);
  extents.back() = moved.cols;
  if (rank > 1) extents[rank - 2] = moved.rows;
  expect_inside(reader, window, extents);
  return {.argument = reader.program.arguments[window.argument].name,
          .type = window.type,
          .layout = layout,
          .address = window.offset,
          .box_rows = moved.rows,
          .box_cols = moved.cols,
          .pitch = pitch};
}

Operand fractal_operand(Reader& reader, const GmView& window, int64_t line, const Extents& moved) {
  expect_one_matrix(reader, window, 1);
  const std::vector<Expr>& strides = window.strides;
  const Expr whole = both(equal(window.shape[3], kFractalLines), equal(window.shape[4], line));
  const Expr dense =
      both(equal(strides[2], kFractalLines * line), both(equal(strides[3], line), equal(strides[4], 1)));
  reader.expect(both(whole, both(dense, equal(strides[1] % line, 0))), FindingKind::kChip,
                fmt::format("An nz transfer takes its window as dense fractals of 16 x {0}, whatever the "
                            "view says. End its sizes with 16, {0} and its strides with {1}, {0}, 1.",
                            line, kFractalLines * line));
  expect_inside(reader, window, {1, divide_up(moved.cols, line), divide_up(moved.rows, kFractalLines)});
  return {.argument = reader.program.arguments[window.argument].name,
          .type = window.type,
          .layout = Layout::kNz,
          .address = window.offset,
          .box_rows = moved.rows,
          .box_cols = moved.cols,
          .pitch = strides[1] / line};
}

OpTable view_ops() {
  return {{"pto.make_tensor_view", read_make_view},
          {"pto.partition_view", read_partition},
          {"pto.addptr", read_add_pointer}};
}

}  // namespace cubesim::pto
