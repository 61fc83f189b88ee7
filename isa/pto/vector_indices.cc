// Indices, masks and sorting, on vec tiles.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_operation.h"

namespace cubesim::pto {
namespace {

Draft over_destination(std::string_view opcode, const VectorOperands& operands) {
  return Draft(opcode).clip(valid_shape(operands.out()));
}

void read_counting(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = over_destination("viota", operands);
  if (op.attributes.take_flag("descending")) draft.set("descending");
  operands.finish(draft.scalar(operands.scalar()));
}

void read_triangle(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = over_destination("vtriangle", operands);
  if (op.attributes.take_integer("upperOrLower").value_or(0) != 0) draft.set("upper");
  operands.finish(draft.set("diagonal", operands.scalar()));
}

bool names_the_column_axis(std::span<const Token> tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    return (token.kind == Token::kString && token.text == "col") ||
           (token.is_group('(') && names_the_column_axis(token.inner));
  });
}

// Its pattern, which also goes into the draft, or 0. P0101 is the binary number 101.
int take_pattern(Operation& op, Draft& draft) {
  const auto word = op.attributes.take("maskPattern");
  if (!word) return 0;
  constexpr std::array kBits = {0b0101, 0b1010, 0b0001, 0b0010, 0b0100, 0b1000, 0b1111};
  const int pattern =
      kBits[choose("maskPattern", *word, {"p0101", "p1010", "p0001", "p0010", "p0100", "p1000", "p1111"})];
  draft.set("pattern", pattern);
  if (names_the_column_axis(op.tokens)) draft.set("by_rows");
  return pattern;
}

// Each row's picks follow the last row's, whatever the destination's own shape.
Operand packed_picks(Operand box, const Extents& covered, int pattern) {
  constexpr int kPeriod = 4;
  Expr picks = 0;
  for (int bit = 0; bit < kPeriod; ++bit) {
    if ((pattern >> bit & 1) != 0) picks = picks + (covered.cols + (kPeriod - 1 - bit)) / kPeriod;
  }
  const Expr repacks = both(less(1, covered.rows), differs(picks, box.box_cols));
  box.box_rows = select(repacks, box.box_rows * box.box_cols / larger(picks, 1), box.box_rows);
  box.box_cols = select(repacks, picks, box.box_cols);
  box.pitch = select(repacks, picks, box.pitch);
  return box;
}

// Indices travel in float tiles, so a source is read as its destination's type.
void read_gather(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const TileHandle& source = operands.tile();
  const DType type = operands.out().type;
  Operand from = retyped(box_of(reader, source), type);
  Draft pick("vpick");
  if (const int pattern = take_pattern(op, pick); pattern != 0) {
    const Extents covered{source.valid_rows, source.valid_cols * bits_of(source.type) / bits_of(type)};
    pick.tile("a", from).clip(covered);
    if (names_the_column_axis(op.tokens)) return operands.finish(pick);
    return operands.finish(pick, packed_picks(box_of(reader, operands.out()), covered, pattern));
  }
  // Indices count from the first byte, and so can reach on through the tile that a view lies in.
  if (source.end_of_parent) {
    from.box_rows = 1;
    from.box_cols = (*source.end_of_parent - source.address) * 8 / bits_of(type);
    from.pitch = 0;
  }
  Draft draft = over_destination(op.name == "pto.tgatherb" ? "vgather_blocks" : "vgather", operands);
  operands.finish(draft.tile("a", from).tile("index", box_of(reader, operands.tile())));
}

void read_scatter(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const TileHandle& source = operands.tile();
  if (Draft spread = over_destination("vspread", operands); take_pattern(op, spread) != 0)
    return operands.finish(spread.tile("a", box_of(reader, source)));
  Draft draft("vscatter");
  operands.finish(draft.tile("a", box_of(reader, source))
                      .tile("index", box_of(reader, operands.tile()))
                      .clip(valid_shape(source)));
}

void read_tile_comparison(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const TileHandle& source = operands.tile();
  Draft draft("vcmp");
  draft.tile("a", box_of(reader, source))
      .clip(valid_shape(source))
      .word("test", op.attributes.take("cmpMode").value_or("eq"));
  if (operands.next_is_tile()) {
    draft.tile("b", unrepeated(reader, op, operands.tile(), valid_shape(source)));
  } else {
    draft.scalar(operands.scalar());
  }
  operands.finish(draft, retyped(box_of(reader, operands.out()), DType::kU8));
}

void read_selection(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = over_destination("vsel", operands);
  const Extents covered = valid_shape(operands.out());
  draft.tile("mask", retyped(unrepeated(reader, op, operands.tile(), {covered.rows, 1}), DType::kU8));
  draft.tile("a", unrepeated(reader, op, operands.tile(), covered));
  if (op.name == "pto.tsel")
    return operands.finish(draft.tile("b", unrepeated(reader, op, operands.tile(), covered)));
  if (const auto tmp = operands.scratch()) draft.tile("scratch", *tmp);
  operands.finish(draft.scalar(operands.scalar()));
}

void read_sort(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const TileHandle& keys = operands.tile();
  const TileHandle& indices = operands.tile();
  Draft draft("vsort32");
  draft.tile("a", box_of(reader, keys)).clip(valid_shape(keys));
  Operand index = box_of(reader, indices);
  index.box_rows = select(equal(indices.valid_rows, 1), 1, index.box_rows);
  draft.tile("index", index);
  if (const auto tmp = operands.scratch(true)) draft.tile("scratch", *tmp);
  operands.finish(draft);
}

bool mentions(std::span<const Token> tokens, std::string_view word) {
  return std::ranges::any_of(
      tokens, [&](const Token& token) { return token.is(word) || mentions(token.inner, word); });
}

// The counts of an exhausted merge go to a value that no operation reads.
void read_merge(Reader& reader, Operation& op) {
  constexpr std::array kLists = {"a", "b", "c", "d"};
  VectorOperands operands(reader, op, 3);
  const TileHandle& first = operands.tile();
  if (!operands.next_is_tile()) {
    Draft draft("vmerge_runs");
    return operands.finish(
        draft.tile("a", box_of(reader, first)).clip(valid_shape(first)).set("run", operands.scalar()));
  }
  Draft draft("vmerge");
  const bool tmp_is_output = operands.outs().size() > 1 && reader.is_tile(operands.outs()[1]);
  if (tmp_is_output) draft.tile("scratch", box_of(reader, reader.tile(operands.outs()[1])));
  const size_t lists = 1 + operands.left() - (tmp_is_output || mentions(op.tokens, "no_tmp") ? 0 : 1);
  if (lists < 2 || lists > kLists.size())
    fail("pto.tmrgsort merges 2 to 4 lists, and is given {}; check its ins(...)", lists);
  for (size_t i = 0; i < lists; ++i) {
    const TileHandle& list = i == 0 ? first : operands.tile();
    draft.tile(kLists[i], box_of(reader, list)).set(std::string(kLists[i]) + "_cols", list.valid_cols);
  }
  if (const auto tmp = operands.scratch(true)) draft.tile("scratch", *tmp);
  if (op.attributes.take_flag("exhausted")) draft.set("exhausted");
  operands.finish(draft.set("cols", operands.out().valid_cols));
}

// The table in GM, the indices, and whether they name single elements.
Draft by_index(Reader& reader, Operation& op, std::string_view opcode, const std::string& table,
               const TileHandle& data, const TileHandle& indices) {
  const GmView& window = reader.view(table);
  if (window.shape.empty()) fail("a bare pointer has no rows; make a view of it first");
  Operand in_gm = matrix_operand(reader, window, Layout::kNd, matrix_extents(reader, window));
  if (bits_of(in_gm.type) == bits_of(data.type)) in_gm.type = data.type;
  Draft draft(opcode);
  draft.tile(opcode == "gather" ? "a" : "out", in_gm).clip(valid_shape(data));
  if (choose("coalesce", op.attributes.take("coalesce").value_or("row"), {"row", "elem"}) == 1)
    return draft.tile("index", box_of(reader, indices)).set("elements");
  const bool is_column = indices.cols == 1 || (indices.valid_cols.is(1) && indices.rows > 1);
  return draft.tile("index", is_column ? first_column(reader, indices) : first_row(reader, indices));
}

void read_gather_from_gm(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const std::string table = operands.name();
  Draft draft = by_index(reader, op, "gather", table, operands.out(), operands.tile());
  operands.finish(draft);
}

void read_scatter_to_gm(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 2, 2);
  const TileHandle& source = reader.tile(names.ins[0]);
  by_index(reader, op, "scatter", names.out, source, reader.tile(names.ins[1]))
      .tile("a", box_of(reader, source))
      .add_to(reader);
}

}  // namespace

OpTable vector_index_ops() {
  return {{"pto.tci", read_counting},          {"pto.ttri", read_triangle},
          {"pto.tgather", read_gather},        {"pto.tgatherb", read_gather},
          {"pto.tscatter", read_scatter},      {"pto.tcmp", read_tile_comparison},
          {"pto.tcmps", read_tile_comparison}, {"pto.tsel", read_selection},
          {"pto.tsels", read_selection},       {"pto.tsort32", read_sort},
          {"pto.tmrgsort", read_merge},        {"pto.mgather", read_gather_from_gm},
          {"pto.mscatter", read_scatter_to_gm}};
}

}  // namespace cubesim::pto
