// What MTE2 writes into L1: tload and tfillpad.
#include "base/error.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_moves.h"
#include "isa/pto/vector_transfers.h"
#include "isa/pto/views.h"

namespace cubesim::pto {
namespace {

void add_load(Reader& reader, const TileHandle& to, Operand source) {
  if (bits_of(source.type) == bits_of(to.type)) source.type = to.type;
  reader.out.add(transfer("load", box_of(reader, to), source, source.box_rows, source.box_cols));
}

// The window gives the number of lines. Their length is the window's on A2, and the valid one on A5.
void load_matrix(Reader& reader, const GmView& window, Layout layout, const TileHandle& to) {
  Extents moved = matrix_extents(reader, window);
  const bool columns = layout == Layout::kDn;
  Expr& length = columns ? moved.rows : moved.cols;
  const Expr& valid_length = columns ? to.valid_rows : to.valid_cols;
  if (!is_fractal(to.layout)) {
    length = smaller(length, valid_length);
  } else if (reader.has_a5_headers()) {
    length = valid_length;
  }
  const bool crosses = columns != by_column(to.layout) && !(columns && to.layout == Layout::kNz);
  if (crosses || fractals_follow_lines(to.layout)) {
    reader.breaks_rule(
        "No load goes from {} in GM to {} in L1. Load nd into an NZ tile, and dn into a ZN one.",
        name_of(layout), name_of(to.layout));
  }
  add_load(reader, to, matrix_operand(reader, window, layout, moved));
}

void load_fractals(Reader& reader, const GmView& window, const TileHandle& to) {
  require_rank(window, 5, "[1, C/C0, R/16, 16, C0]");
  if (to.layout != Layout::kNz)
    fail("an nz view loads into an NZ tile; give {} blayout=col_major, slayout=row_major", to.name);
  const int64_t line = line_elements(Space::kL1, to.type);
  add_load(reader, to, fractal_operand(reader, window, line, {to.valid_rows, window.shape[1] * line}));
}

// The view's strides only place the start: from there the scales lie in fractals of 16 lines of 2 groups.
void load_scales(Reader& reader, const GmView& window, const TileHandle& to) {
  const bool of_left = to.layout == Layout::kZz;
  Operand source{.argument = reader.program.arguments[window.argument].name,
                 .type = window.type,
                 .layout = to.layout,
                 .address = window.offset};
  Expr& lines = of_left ? source.box_rows : source.box_cols;
  Expr& groups = of_left ? source.box_cols : source.box_rows;
  if (window.shape.size() == 5 && window.shape[3].is(kFractalLines) && window.shape[4].is(2)) {
    lines = window.shape[1] * kFractalLines;
    groups = window.shape[2] * 2;
    source.pitch = window.strides[1] / kFractalLines;
    expect_inside(reader, window, window.shape);
    return add_load(reader, to, source);
  }
  const Extents extents = matrix_extents(reader, window);
  if (of_left && to.rows == 1)
    return add_load(reader, to, matrix_operand(reader, window, Layout::kNd, extents));
  if (!extents.rows.constant() || !extents.cols.constant())
    reader.breaks_rule("The assembler needs constant sizes for a window of MX scales. Give it those of {}.",
                       to.name);
  lines = divide_up(of_left ? extents.rows : extents.cols, kFractalLines) * kFractalLines;
  groups = divide_up(of_left ? extents.cols : extents.rows, 2) * 2;
  const int64_t box_groups = round_up(of_left ? to.cols : to.rows, 2);
  reader.expect(either(equal(groups, box_groups), at_least(kFractalLines, lines)), FindingKind::kPitch,
                fmt::format("The scales are copied as one run, with {{}} groups of K to a line, but {} is "
                            "read with {}. Give the window and the box one extent along K.",
                            to.name, box_groups),
                {groups});
  declare_span(reader, window.argument, window.offset + lines * groups);
  add_load(reader, to, source);
}

void read_load(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 1, op.operands.size());
  if (names.ins.size() > 1)
    reader.object(FindingKind::kIgnored,
                  "cubesim reads only its first input for a pto.tload. Remove the others.");
  const GmView& window = reader.view(names.ins[0]);
  const TileHandle& to = reader.tile(names.out);
  if (to.space == Space::kUb) return read_vector_load(reader, op, window, to);
  if (to.space != Space::kL1) refuse(fmt::format("a pto.tload into {}", title_of(to.space)));
  const Layout layout = layout_of(reader, op, window, to);
  if (fractals_follow_lines(layout)) return load_scales(reader, window, to);
  if (layout == Layout::kNz) return load_fractals(reader, window, to);
  load_matrix(reader, window, layout, to);
}

// A fill of L1 runs on MTE2, but the assembler takes it for MTE1, and so puts no flag between it and the next
// move. Such a fill gets a warning, and runs as the assembler thinks.
Pipe fill_pipe(Reader& reader, const Operation& op, const TileHandle& tile) {
  reader.open_fills.emplace_back(op.tokens.data(), &tile);
  if (!reader.known.has_flags || !reader.known.unordered_fills.contains(op.tokens.data())) return Pipe::kMte2;
  reader.expect(0, FindingKind::kChip,
                fmt::format("pto.tfillpad runs on MTE2, though the assembler takes it for MTE1, and no flag "
                            "orders it before the next move from {}. "
                            "Put it before the set_flag from PIPE_MTE2 to PIPE_MTE1.",
                            tile.name));
  return Pipe::kMte1;
}

void read_fill_padding(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 1, 1);
  const TileHandle& from = reader.tile(names.ins[0]);
  const TileHandle& to = reader.tile(names.out);
  if (to.space == Space::kUb) return add_vector_padding(reader, from, to, op.name.ends_with("_inplace"));
  if (to.space != Space::kL1 || from.space != Space::kL1)
    refuse("a pto.tfillpad of a tile that is neither mat nor vec");
  reader.expect(both(equal(from.address, to.address),
                     both(equal(from.valid_rows, to.valid_rows), equal(from.valid_cols, to.valid_cols))),
                FindingKind::kChip,
                fmt::format("pto.tfillpad of a mat tile never reads {}: it only zeroes {} outside its own "
                            "valid shape. Name one tile as both.",
                            from.name, to.name));
  if (to.layout != Layout::kNz)
    reader.breaks_rule(
        "Only an NZ mat tile can be padded. Declare the bytes of {} again as NZ, and pad that.", to.name);
  const int pad = to.pad != 0 ? to.pad : from.pad;
  if (pad >= 2)
    reader.breaks_rule("A mat tile can be padded only with zeros. Declare {} with pad=1.", to.name);

  const Pipe pipe = fill_pipe(reader, op, to);
  const auto fill = [&](const Expr& row, const Expr& col, const Expr& rows) {
    Instruction instruction{.def = op_named("fill"),
                            .tiles = {{Role::kOut, box_of(reader, to).at(row, col)}},
                            .attrs = {{Attr::kRows, rows}}};
    instruction.set_word(Attr::kPipe, pipe);
    instruction.set_real(Attr::kP,
                         pad < 2 || is_complex(to.type) ? 0 : (pad == 2 ? 1 : -1) * largest_value(to.type));
    reader.out.add(std::move(instruction));
  };
  // It writes whole lines, so the rest of a last line stays as the load left it.
  const int64_t line = to.layout == Layout::kNz ? line_elements(Space::kL1, to.type) : 1;
  fill(0, smaller(divide_up(to.valid_cols, line) * line, to.cols), to.valid_rows);
  fill(to.valid_rows, 0, to.rows - to.valid_rows);
}

}  // namespace

OpTable load_ops() {
  return {{"pto.tload", read_load},
          {"pto.tfillpad", read_fill_padding},
          {"pto.tfillpad_inplace", read_fill_padding},
          {"pto.tfillpad_expand", read_fill_padding}};
}

}  // namespace cubesim::pto
