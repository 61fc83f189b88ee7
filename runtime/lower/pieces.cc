#include "runtime/lower/pieces.h"

namespace cubesim {
namespace {

Piece nth_piece(Builder& out, const std::string& name, const Expr& index, int64_t size, int64_t extent) {
  if (size >= extent) return {0, extent};
  const Expr start = out.let(name, index * size);
  return {start, extent % size == 0 ? Expr(size) : out.let(name + "_size", smaller(size, extent - start))};
}

// Bands of `swizzle` rows of core tiles, each walked column by column.
std::pair<Expr, Expr> swizzled(Builder& out, const Expr& index, const Tiling& t, const Schedule& schedule) {
  const int64_t swizzle = schedule.swizzle;
  const auto turned = [&](const Expr& col) {
    if (!schedule.turn_back || t.block_cols == 1) return col;
    return select(index / (swizzle * t.block_cols) % 2, t.block_cols - 1 - col, col);
  };
  if (swizzle == 1 || t.block_cols == 1) return {index / t.block_cols, turned(index % t.block_cols)};
  if (swizzle >= t.block_rows) return {index % t.block_rows, index / t.block_rows};
  const Expr band = out.let("band", index / (swizzle * t.block_cols) * swizzle);
  const Expr within = out.let("within", index % (swizzle * t.block_cols));
  const Expr height =
      t.block_rows % swizzle == 0 ? Expr(swizzle) : out.let("height", smaller(swizzle, t.block_rows - band));
  return {band + within % height, turned(within / height)};
}

// The nth part of `whole` in the tail, and all of it before. At a ragged edge the part may be empty.
Piece tail_part(Builder& out, const std::string& name, const Piece& whole, const Expr& in_tail,
                const Expr& nth, int64_t size) {
  const Expr skipped = out.let(name + "_skipped", select(in_tail, nth * size, 0));
  return {out.let(name, whole.start + skipped),
          out.let(name + "_size", select(in_tail, smaller(size, whole.size - skipped), whole.size))};
}

void for_each_pass_of(Builder& out, const Job& job, Pass pass, const Piece& core_m, const Piece& core_n,
                      const std::function<void(const Pass&)>& body) {
  const Tiling& t = job.tiling;
  const auto passes = [&](const Piece& tile_m, const Piece& tile_n) {
    pass.tile_m = tile_m;
    pass.tile_n = tile_n;
    out.pieces("pass_row", tile_m, t.m1, t.pass_m, [&](const Piece& m) {
      out.pieces("pass_col", tile_n, t.n1, t.pass_n, [&](const Piece& n) {
        pass.m = m;
        pass.n = n;
        body(pass);
      });
    });
  };
  const auto down = [&](const auto& inner) { out.pieces("tile_row", core_m, t.core_m, t.m1, inner); };
  const auto across = [&](const auto& inner) { out.pieces("tile_col", core_n, t.core_n, t.n1, inner); };
  if (job.schedule.resident == Resident::kB) {
    across([&](const Piece& n) { down([&](const Piece& m) { passes(m, n); }); });
  } else {
    down([&](const Piece& m) { across([&](const Piece& n) { passes(m, n); }); });
  }
}

}  // namespace

void for_each_pass(Builder& out, const Job& job, const std::function<void(const Pass&)>& body) {
  const Product& product = job.product;
  const Tiling& t = job.tiling;
  const Expr block = Expr::variable("block");
  const Expr blocks = Expr::variable("blocks");
  const Expr first = job.first_unit == 0 ? block : (block + blocks - job.first_unit % blocks) % blocks;
  out.comment("Core tiles are dealt to the blocks in turn.");
  out.loop("unit", first, t.dealt(), blocks, [&](const Expr& dealt) {
    const Tail& tail = t.tail;
    const int64_t whole = t.units - tail.tiles;
    const int64_t parts = tail.down * tail.across;
    const Expr in_tail = tail.tiles == 0 ? 0 : out.let("in_tail", at_least(dealt, whole));
    const Expr unit = out.let("core_tile", select(in_tail, whole + (dealt - whole) / parts, dealt));
    const int64_t tiles = t.block_rows * t.block_cols;
    const Expr repeat = t.units == tiles ? 0 : out.let("repeat", unit / tiles);
    Pass pass{.batch = split_batch(out, product.batch, repeat / t.slices),
              .slice = out.let("slice", repeat % t.slices)};
    pass.k = nth_piece(out, "k_first", pass.slice, t.slice, product.k);
    const auto [row, col] =
        swizzled(out, t.units == tiles ? unit : out.let("place", unit % tiles), t, job.schedule);
    const Piece core_m = nth_piece(out, "row", row, t.core_m, product.m);
    const Piece core_n = nth_piece(out, "col", col, t.core_n, product.n);

    if (tail.tiles == 0) return for_each_pass_of(out, job, pass, core_m, core_n, body);
    const Expr part = out.let("part", (dealt - whole) % parts);
    const Piece m = tail_part(out, "part_row", core_m, in_tail, part / tail.across, tail.m);
    const Piece n = tail_part(out, "part_col", core_n, in_tail, part % tail.across, tail.n);
    out.when(both(less(0, m.size), less(0, n.size)), [&] { for_each_pass_of(out, job, pass, m, n, body); });
  });
}

BatchIndex split_batch(Builder& out, const Shape& batch, const Expr& linear) {
  BatchIndex index{.linear = element_count(batch) == 1 ? 0 : out.let("batch", linear)};
  const Shape strides = row_major_strides(batch);
  for (size_t axis = 0; axis < batch.size(); ++axis) {
    const Expr quotient = index.linear / strides[axis];
    index.axes.push_back(axis == 0 ? quotient : quotient % batch[axis]);
  }
  return index;
}

Operand batch_matrix(Builder& out, const Matrix& matrix, const BatchIndex& batch) {
  Expr address = matrix.offset;
  for (size_t axis = 0; axis < matrix.batch.size(); ++axis)
    address = address + batch.axes[axis] * matrix.batch[axis];
  if (!matrix.table.empty()) {
    const std::string name = out.fresh_name(matrix.argument + "_entry");
    out.add({.def = op_named("read"),
             .tiles = {{Role::kA,
                        {.argument = matrix.table,
                         .type = DType::kS64,
                         .address = batch.linear,
                         .box_rows = 1,
                         .box_cols = 1}}},
             .result = name});
    address = address + Expr::variable(name) * matrix.table_unit;
  }
  return matrix.operand(out.let(matrix.argument + "_base", address));
}

Operand pass_workspace(const Job& job, const Expr& slot) {
  return job.workspace.operand((Expr::variable("block") * kPassesInFlight + slot) *
                               (job.workspace.rows * job.workspace.pitch));
}

Expr fractal_share(const Expr& rows, const Chip& chip) {
  return divide_up(rows, kFractalLines * chip.vectors_per_core) * kFractalLines;
}

Operand pass_in_ub(const Job& job, const Expr& slot, const Chip& chip) {
  return local_tile(Space::kUb, job.product.sum, job.sums_in_ub.address(slot),
                    fractal_share(job.tiling.pass_m, chip), job.tiling.pass_n);
}

Operand local_tile(Space space, DType type, const Expr& address, const Expr& rows, const Expr& cols,
                   Layout layout) {
  return {
      .space = space, .type = type, .layout = layout, .address = address, .box_rows = rows, .box_cols = cols};
}

Instruction transfer(std::string_view opcode, const Operand& to, const Operand& from, const Expr& rows,
                     const Expr& cols) {
  Instruction instruction{.def = op_named(opcode), .tiles = {{Role::kOut, to}}};
  if (opcode != "fill") instruction.tiles[Role::kA] = from;
  const Operand& measure = opcode == "store" || opcode == "fixpipe" ? from : to;
  if (!(measure.box_rows - measure.row == rows)) instruction.attrs[Attr::kRows] = rows;
  if (!(measure.box_cols - measure.col == cols)) instruction.attrs[Attr::kCols] = cols;
  return instruction;
}

void add_conversion(Instruction& instruction, const Conversion& conversion) {
  if (conversion.relu) instruction.attrs[Attr::kRelu] = 1;
  if (conversion.word) instruction.attrs[Attr::kQuant] = static_cast<int64_t>(conversion.word->bits());
  if (conversion.saturate) instruction.attrs[Attr::kSaturate] = 1;
}

}  // namespace cubesim
