// Vector instructions that copy rectangles or set them to constants. They keep every bit.
#include <type_traits>

#include "base/error.h"
#include "isa/ops/lane_settings.h"
#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using vector_attr::kACols, vector_attr::kARows, vector_attr::kDescending, vector_attr::kDiagonal,
    vector_attr::kN, vector_attr::kPad, vector_attr::kUpper;

Cost copy_cost(const Op& op, const CoreSpec& core) {
  return elementwise_cost(op, core, std::array{CostClass::kCopy});
}

bool own_scalar_fits(const Op& op, Diagnostics& diagnostics) {
  return scalar_fits(op, op.out().type, diagnostics);
}

void execute_copy(const Op& op, const Memories& memories) {
  OperandLines lines(op, memories, OperandLines::kLaneByLane);
  const Lines from = op.a() ? lines.source(Role::kA) : lines.b_or_scalar(op.out().type);
  lines.write([&](const Lines& out) { copy_lanes(from, lines.extents(), out); });
}

OpDef vector_copy() {
  OpDef def = vector_op("vcopy", Flow::kElementwise, {ub_source(Role::kA)});
  add_lane_settings(def);
  def.cost = copy_cost;
  def.execute = execute_copy;
  return def;
}

OpDef duplicate() {
  OpDef def = vector_op("vdup", Flow::kNone, {});
  add_settings(def, {&Attr::kP, &kN});
  add_lane_settings(def);
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    return lanes_fit(op, diagnostics) && own_scalar_fits(op, diagnostics);
  };
  def.cost = copy_cost;
  def.execute = execute_copy;
  return def;
}

// A copy from the same bytes, seen the other way round.
OpDef transpose() {
  OpDef def = vector_op("vtranspose", Flow::kCopy, {ub_source(Role::kA)});
  def.shape = [](Op& op) {
    set_window(op, Role::kA, clipped(op, Role::kA));
    op.operands[Role::kA].tile = op.a().transpose();
    set_window(op, Role::kOut, {op.a().rows, op.a().cols});
  };
  def.cost = one_pass<CostClass::kCopy>;
  def.execute = execute_copy;
  return def;
}

OpDef pad() {
  OpDef def = vector_op("vpad", Flow::kCopy, {ub_source(Role::kA)});
  add_settings(def, {&kARows, &kACols, &kPad, &Attr::kP, &kN});
  def.check_form = [](const Op& op) {
    require_one_data_type(op);
    if (op.has(kPad) && (op.has(Attr::kP) || op.has(kN)))
      fail("vpad has both `pad` and a scalar; remove one");
  };
  def.shape = [](Op& op) {
    const Extents whole = clipped(op, Role::kOut);
    const Extents kept = clipped(op, Role::kA, kARows, kACols);
    set_window(op, Role::kOut, whole);
    set_window(op, Role::kA, {std::min(kept.rows, whole.rows), std::min(kept.cols, whole.cols)});
  };
  def.check_shape = own_scalar_fits;
  def.cost = one_pass<CostClass::kCopy>;
  def.execute = [](const Op& op, const Memories& memories) {
    const DType type = op.out().type;
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines kept = lines.source(Role::kA);
    const Lines filler =
        lines.constant(type, op.has(kPad) ? pad_code(op.word<Pad>(kPad), type) : scalar_code(op, type));
    lines.write([&](const Lines& out) {
      copy_lanes(filler, lines.extents(), out);
      if (kept) copy_lanes(kept, {op.a().rows, op.a().cols}, out);
    });
  };
  return def;
}

OpDef concatenate() {
  OpDef def = vector_op("vconcat", Flow::kTraced, {ub_source(Role::kA), ub_source(Role::kB)});
  add_settings(def, {&kACols});
  def.shape = [](Op& op) {
    const Extents whole = clipped(op, Role::kOut);
    const int64_t left = std::min(clipped(op, Role::kA, Attr::kRows, kACols).cols, whole.cols);
    set_window(op, Role::kOut, whole);
    set_window(op, Role::kA, {whole.rows, left});
    set_window(op, Role::kB, {whole.rows, left < 0 ? 0 : whole.cols - left});
  };
  def.cost = [](const Op& op, const CoreSpec& core) {
    const bool whole_blocks = packed_size(op.a().type, op.a().cols).count() % kBlockBytes == 0;
    // Otherwise the scalar unit loads and stores each element.
    if (!whole_blocks && !core.vector_pipe_scatters)
      return scalar_accesses(core, 2 * op.out().rows * op.out().cols);
    return one_pass<CostClass::kCopy>(op, core);
  };
  def.trace = [](const Op& op, const Memories& /*memories*/, Trace& trace) {
    for (int64_t row = 0; row < op.out().rows; ++row) {
      for (int64_t col = 0; col < op.a().cols; ++col) trace.copies({row, col}, Role::kA, {row, col});
      for (int64_t col = 0; col < op.b().cols; ++col)
        trace.copies({row, op.a().cols + col}, Role::kB, {row, col});
    }
  };
  def.execute = [](const Op& op, const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines left = lines.source(Role::kA);
    const Lines right = lines.source(Role::kB);
    lines.write([&](const Lines& out) {
      if (left) copy_lanes(left, {op.a().rows, op.a().cols}, out);
      if (right) copy_lanes(right, {op.b().rows, op.b().cols}, {out.at(0, op.a().cols), out.type, out.pitch});
    });
  };
  return def;
}

template <class Number>
void count_from(const Lines& start, bool descending, int64_t count, const Lines& out) {
  Number first;
  widen(start.type, start.first, 1, &first);
  // Unsigned, so that it wraps.
  using Sum = std::conditional_t<std::is_integral_v<Number>, uint64_t, Number>;
  std::vector<Number> values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = static_cast<Number>(static_cast<Sum>(first) + static_cast<Sum>(descending ? -i : i));
  narrow(out.type, values.data(), count, out.first);
}

OpDef iota() {
  OpDef def = vector_op("viota", Flow::kNone, {}, kVectorNumbers);
  add_settings(def, {&Attr::kP, &kN, &kDescending});
  def.pipe = always_on<Pipe::kScalar>;
  def.shape = [](Op& op) {
    const Extents extents = clipped(op, Role::kOut);
    set_window(op, Role::kOut, {std::min<int64_t>(extents.rows, 1), extents.cols});
  };
  def.check_shape = own_scalar_fits;
  def.cost = [](const Op& op, const CoreSpec& core) { return scalar_accesses(core, op.out().cols); };
  def.execute = [](const Op& op, const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines start = lines.b_or_scalar(op.out().type);
    lines.write([&](const Lines& out) {
      if (is_integer(out.type)) return count_from<int64_t>(start, op.on(kDescending), op.out().cols, out);
      count_from<double>(start, op.on(kDescending), op.out().cols, out);
    });
  };
  return def;
}

void execute_triangle(const Op& op, const Memories& memories) {
  const Tile& tile = op.out();
  OperandLines lines(op, memories, OperandLines::kAny);
  const Lines zero = lines.constant(tile.type, 0);
  const Lines one = lines.constant(tile.type, encode(tile.type, 1));
  const bool upper = op.on(kUpper);
  const int64_t diagonal = std::clamp(op.integer(kDiagonal), -tile.rows, tile.cols);
  lines.write([&](const Lines& out) {
    for (int64_t row = 0; row < tile.rows; ++row) {
      const int64_t left = std::clamp<int64_t>(row + diagonal + (upper ? 0 : 1), 0, tile.cols);
      copy_lanes(upper ? zero : one, {1, left}, {out.at(row, 0), out.type});
      copy_lanes(upper ? one : zero, {1, tile.cols - left}, {out.at(row, left), out.type});
    }
  });
}

OpDef triangle() {
  OpDef def = vector_op("vtriangle", Flow::kNone, {});
  add_settings(def, {&kDiagonal, &kUpper});
  def.shape = clip_elementwise;
  def.cost = [](const Op& op, const CoreSpec& core) {
    return VectorWork(op, core, op.out()).pass(CostClass::kCopy).pass(CostClass::kCopy).cost();
  };
  def.execute = execute_triangle;
  return def;
}

}  // namespace

std::vector<OpDef> vector_move_ops() {
  return {vector_copy(), duplicate(), transpose(), pad(), concatenate(), iota(), triangle()};
}

}  // namespace cubesim
