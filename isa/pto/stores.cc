#include "isa/pto/stores.h"

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_transfers.h"

namespace cubesim::pto {
namespace {

// The tile, and perhaps a quant word and a tile of them.
constexpr size_t kMostInputs = 3;

Instruction fixpipe(Reader& reader, Operation& op, const Operand& to, const Operand& from,
                    const Extents& moved) {
  Instruction instruction = transfer("fixpipe", to, from, moved.rows, moved.cols);
  // A textract or a tinsert has its row and its column before these.
  const size_t first_extra = op.name == "pto.textract" || op.name == "pto.tinsert" ? 3 : 1;
  const DataOperands names = data_operands(op, first_extra, first_extra + kMostInputs - 1);
  for (const std::string& extra : std::span(names.ins).subspan(first_extra)) {
    if (std::holds_alternative<Expr>(reader.value(extra))) {
      instruction.attrs[Attr::kQuant] = reader.scalar(extra);
    } else {
      instruction.tiles[Role::kWords] = box_of(reader, reader.tile(extra)).at(0, from.col);
    }
  }
  if (choose("reluPreMode", op.attributes.take("reluPreMode").value_or("no_relu"),
             {"no_relu", "normal_relu"}) == 1)
    instruction.attrs[Attr::kRelu] = 1;
  if (const Atomic atomic = take_atomic(op); atomic != Atomic::kNone)
    instruction.set_word(Attr::kAtomic, atomic);
  add_unit_flag(instruction, op, "stPhase");
  return instruction;
}

void add_store(Reader& reader, Instruction store) {
  // A2's header waits for the move into FB.
  if (store.tiles.contains(Role::kWords) && !reader.has_a5_headers()) reader.out.add(barrier(Pipe::kFixpipe));
  reader.out.add(std::move(store));
}

// The valid shape is stored, whatever the window is, unless the window is wider.
void store_matrix(Reader& reader, Operation& op, const TileHandle& sums, const GmView& window,
                  Layout layout) {
  if (layout == Layout::kDn)
    reader.breaks_rule(
        "An acc tile is stored as nd or nz, never as dn. Swap and transpose the operands instead.");
  const Extents room = matrix_extents(reader, window);
  const Expr& rows = sums.valid_rows;
  const Expr& cols = sums.valid_cols;
  const Expr empty = either(less(rows, 1), less(cols, 1));
  const Expr wider = layout == Layout::kNd ? less(cols, room.cols) : 0;
  const auto expect = [&](const Expr& holds, FindingKind kind, std::string_view outcome) {
    if (holds.is(1)) return;
    reader.expect(
        either(empty, holds), kind,
        fmt::format("{} has a valid shape of {{}}x{{}} and its window is {{}}x{{}}. {} Make the two equal.",
                    sums.name, outcome),
        {rows, cols, room.rows, room.cols});
  };
  expect(equal(wider, 0), FindingKind::kShape, "With a wider window, the chip stores nothing.");
  expect(less(cols, room.cols * 2), FindingKind::kShape,
         "With a window half as wide or less, the chip stores stray copies, which cubesim leaves out.");
  expect(both(at_least(room.rows, rows), at_least(room.cols, cols)), FindingKind::kShape,
         "A store takes the valid shape, and so overruns the window.");
  const Extents moved{rows, select(wider, 0, cols)};
  const Operand to = matrix_operand(reader, window, layout, moved);
  add_store(reader, fixpipe(reader, op, to, sums_operand(reader, sums, sums.compact), moved));
}

void store_fractals(Reader& reader, Operation& op, const TileHandle& sums, const GmView& window) {
  require_rank(window, 5, "[1, C/C0, R/16, 16, C0]");
  const bool split = window.type == DType::kF32 && window.shape[4].is(8);
  const bool as_in_l0c = bits_of(window.type) == 32 && !split;
  const int64_t line = as_in_l0c ? kFractalLines : line_elements(Space::kGm, window.type);
  const Extents moved{sums.valid_rows, sums.valid_cols};
  const Operand to = fractal_operand(reader, window, line, moved);
  const Operand from = sums_operand(reader, sums, sums.compact);
  if (!as_in_l0c) return add_store(reader, fixpipe(reader, op, to, from, moved));
  // The program's nz has lines of 32 bytes. A column of these wider fractals is a plain matrix.
  reader.out.loop("column", 0, moved.cols, line, [&](const Expr& col) {
    Operand strip = to;
    strip.layout = Layout::kNd;
    strip.address = to.address + col * to.pitch;
    strip.box_cols = strip.pitch = line;
    add_store(reader,
              fixpipe(reader, op, strip, from.at(0, col), {moved.rows, smaller(line, moved.cols - col)}));
  });
}

void read_store(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 1, kMostInputs);
  const TileHandle& sums = reader.tile(names.ins[0]);
  if (sums.space == Space::kUb) return read_vector_store(reader, op);
  if (sums.space != Space::kL0c) refuse(fmt::format("a {} from {}", op.name, title_of(sums.space)));
  const GmView& window = reader.view(names.out);
  const Layout layout = layout_of(reader, op, window, sums);
  if (layout == Layout::kNz) return store_fractals(reader, op, sums, window);
  store_matrix(reader, op, sums, window, layout);
}

struct Receivers {
  Split split = Split::kNone;
  int64_t core = 0;
};

Receivers take_receivers(Operation& op) {
  const size_t mode =
      choose("accToVecMode", op.attributes.take("accToVecMode").value_or("single_mode_vec0"),
             {"single_mode_vec0", "single_mode_vec1", "dual_mode_split_m", "dual_mode_split_n"});
  return std::array<Receivers, 4>{
      {{}, {.core = 1}, {.split = Split::kRows}, {.split = Split::kColumns}}}[mode];
}

}  // namespace

Operand sums_operand(Reader& reader, const TileHandle& sums, bool packs) {
  return packs ? packed(reader, sums, sums.valid_rows, sums.valid_cols) : box_of(reader, sums);
}

void add_split(Reader& reader, Instruction whole, Split split) {
  if (split == Split::kNone) return reader.out.add(std::move(whole));
  const Attr& extent = split == Split::kRows ? Attr::kRows : Attr::kCols;
  const Expr all = whole.attrs.at(extent);
  const Expr half = reader.out.let("half", divide_up(all, 2));
  whole.attrs[Attr::kDual] = 1;
  whole.attrs[extent] = half;
  reader.out.add(whole);
  Operand& sums = whole.tiles[Role::kA];
  Expr& start = split == Split::kRows ? sums.row : sums.col;
  start = start + half;
  if (whole.tiles.contains(Role::kWords)) whole.tiles[Role::kWords].col = whole.tiles[Role::kA].col;
  whole.tiles[Role::kOut].owner = 1;
  whole.attrs[extent] = all - half;
  reader.out.add(std::move(whole));
}

void read_part_of_sums(Reader& reader, Operation& op, const Extents& from, const Extents& to,
                       const Extents& moved) {
  const DataOperands names = data_operands(op, 3, 2 + kMostInputs);
  const Receivers receivers = take_receivers(op);
  const TileHandle& sums = reader.tile(names.ins[0]);
  Operand target = box_of(reader, reader.tile(names.out)).at(to.rows, to.cols);
  target.owner = receivers.core;
  add_split(
      reader,
      fixpipe(reader, op, target, sums_operand(reader, sums, sums.compact).at(from.rows, from.cols), moved),
      receivers.split);
}

// `compact` counts for nothing here. Into fractals it never packs, and takes all the box's rows.
void read_sums_to_tile(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 1, kMostInputs);
  const TileHandle& sums = reader.tile(names.ins[0]);
  const TileHandle& to = reader.tile(names.out);
  const bool fractals = is_fractal(to.layout);
  const Receivers receivers = take_receivers(op);
  const Extents room{to.rows * (receivers.split == Split::kRows ? 2 : 1),
                     to.cols * (receivers.split == Split::kColumns ? 2 : 1)};
  const Extents moved{smaller(fractals ? sums.rows : sums.valid_rows, room.rows),
                      smaller(sums.valid_cols, room.cols)};
  reader.expect(
      both(at_least(room.rows, fractals ? sums.rows : sums.valid_rows), at_least(room.cols, sums.valid_cols)),
      FindingKind::kBounds,
      fmt::format("{} does not fit the box of {}, so the chip would overrun it, where cubesim clips. Give "
                  "the two one box.",
                  sums.name, to.name));
  const Operand from = sums_operand(reader, sums, !fractals && sums.valid_rows.is_variable());
  Operand target = box_of(reader, to);
  target.owner = receivers.core;
  add_split(reader, fixpipe(reader, op, target, from, moved), receivers.split);
}

OpTable store_ops() { return {{"pto.tstore", read_store}, {"pto.tstore_fp", read_store}}; }

}  // namespace cubesim::pto
