// Vector instructions that fold: a tile's rows, its columns, or two tiles where they overlap.
#include <bit>
#include <cmath>
#include <limits>

#include "isa/ops/lane_function.h"
#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"
#include "isa/vector/reduction.h"

namespace cubesim {
namespace {

using vector_attr::kACols, vector_attr::kARows, vector_attr::kBCols, vector_attr::kBRows, vector_attr::kTree;

struct FoldKind {
  std::string_view name, part_name, lane_function;
  double identity;
  CostClass across_repeat;
};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr auto kFolds = std::to_array<FoldKind>({
    {"sum", "add", "vadd", -0.0, CostClass::kRowSum},
    {"prod", "mul", "vmul", 1, CostClass::kRowExtreme},
    {"max", "max", "vmax", -kInfinity, CostClass::kRowExtreme},
    {"min", "min", "vmin", kInfinity, CostClass::kRowExtreme},
});

uint64_t identity_code(double identity, DType type) {
  if (std::isinf(identity)) return pad_code(identity > 0 ? Pad::kLargest : Pad::kSmallest, type);
  return encode(type, identity);
}

// The folds of a row's repeats depend on each other, but the rows do not.
VectorWork row_work(const Op& op, const CoreSpec& core, CostClass across_repeat) {
  Tile lanes = op.a();
  lanes.layout = Layout::kNd;
  VectorWork work(op, core, lanes);
  const int64_t folds = work.repeats_in_line() - 1;
  work.add(CostClass::kTwoSources, folds * lanes.rows, folds).add(across_repeat, lanes.rows);
  return work;
}

VectorWork column_work(const Op& op, const CoreSpec& core) {
  Tile lanes = op.a();
  lanes.layout = Layout::kNd;
  VectorWork work(op, core, lanes);
  const int64_t folds = lanes.rows - 1;
  const int64_t steps = op.on(kTree) ? static_cast<int64_t>(std::bit_width<uint64_t>(folds)) : folds;
  work.add(CostClass::kCopy, work.repeats_in_line())
      .add(CostClass::kTwoSources, folds * work.repeats_in_line(), steps);
  return work;
}

OpDef reduction(std::string name, bool of_rows, std::vector<DType> results) {
  OpDef def =
      vector_op(std::move(name), Flow::kReduce, {ub_source(Role::kA, kVectorNumbers)}, std::move(results));
  def.needs = needs_arithmetic;
  if (of_rows) {
    def.shape = [](Op& op) {
      set_window(op, Role::kA, clipped(op, Role::kA));
      set_window(op, Role::kOut, {op.a().rows, op.a().empty() ? 0 : 1});
    };
  } else {
    def.shape = [](Op& op) {
      set_window(op, Role::kA, clipped(op, Role::kA));
      set_window(op, Role::kOut, {op.a().empty() ? 0 : 1, op.a().cols});
    };
  }
  return def;
}

OpDef row_fold(const FoldKind& kind) {
  OpDef def = reduction(fmt::format("vrow{}", kind.name), true, kVectorNumbers);
  def.ends_in_barrier = [](const Op& op) { return !is_integer(op.a().type); };
  def.cost = [&kind](const Op& op, const CoreSpec& core) {
    return row_work(op, core, kind.across_repeat).cost();
  };
  def.execute = [&kind, index = lane_function_named(kind.lane_function)](const Op& op,
                                                                         const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines from = lines.source(Role::kA);
    const Fold fold{lane_functions()[index].kernels,
                    lines.constant(from.type, identity_code(kind.identity, from.type))};
    lines.write([&](const Lines& out) { fold_rows(fold, from, {op.a().rows, op.a().cols}, out); });
  };
  return def;
}

OpDef column_fold(const FoldKind& kind) {
  OpDef def = reduction(fmt::format("vcol{}", kind.name), false, kVectorNumbers);
  add_settings(def, {&kTree});
  def.cost = [](const Op& op, const CoreSpec& core) { return column_work(op, core).cost(); };
  def.execute = [index = lane_function_named(kind.lane_function)](const Op& op, const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines from = lines.source(Role::kA);
    lines.write([&](const Lines& out) {
      fold_columns({lane_functions()[index].kernels}, op.on(kTree), from, {op.a().rows, op.a().cols}, out);
    });
  };
  return def;
}

// It costs the plain reduction, and then a comparison and a selection to follow the positions.
OpDef position_of(Extreme extreme, bool of_rows) {
  OpDef def = reduction(
      fmt::format("v{}arg{}", of_rows ? "row" : "col", extreme == Extreme::kLargest ? "max" : "min"), of_rows,
      {DType::kS32, DType::kU32});
  def.check_form = nullptr;
  def.cost = [of_rows](const Op& op, const CoreSpec& core) {
    VectorWork work = of_rows ? row_work(op, core, CostClass::kRowExtreme) : column_work(op, core);
    return work.pass(CostClass::kTwoSources).pass(CostClass::kSelection).cost();
  };
  def.execute = [extreme, of_rows](const Op& op, const Memories& memories) {
    Op by_rows = op;
    for (auto& [role, use] : by_rows.operands) use.tile = of_rows ? use.tile : use.tile.transpose();
    OperandLines lines(by_rows, memories, OperandLines::kAny);
    const Lines from = lines.source(Role::kA);
    lines.write([&](const Lines& out) {
      find_extremes(extreme, from, {by_rows.a().rows, by_rows.a().cols}, out);
    });
  };
  return def;
}

void shape_parts(Op& op) {
  const Extents whole = clipped(op, Role::kOut);
  const auto within = [&](Extents part) {
    return Extents{std::min(part.rows, whole.rows), std::min(part.cols, whole.cols)};
  };
  set_window(op, Role::kOut, whole);
  set_window(op, Role::kA, within(clipped(op, Role::kA, kARows, kACols)));
  set_window(op, Role::kB, within(clipped(op, Role::kB, kBRows, kBCols)));
}

void trace_parts(const Op& op, const Memories& /*memories*/, Trace& trace) {
  for (const Role* role : {&Role::kA, &Role::kB}) {
    const Tile& part = op.tile(*role);
    for (int64_t row = 0; row < part.rows; ++row) {
      for (int64_t col = 0; col < part.cols; ++col) trace.copies({row, col}, *role, {row, col});
    }
  }
}

void combine_parts(const LaneKernels& kernels, double identity, const Op& op, const Memories& memories) {
  const DType type = op.out().type;
  OperandLines lines(op, memories, OperandLines::kAny);
  const LaneSources parts{lines.source(Role::kA), lines.source(Role::kB)};
  const Extents both{std::min(op.a().rows, op.b().rows), std::min(op.a().cols, op.b().cols)};
  lines.write([&](const Lines& out) {
    copy_lanes(lines.constant(type, identity == 0 ? 0 : identity_code(identity, type)), lines.extents(), out);
    if (parts.a) copy_lanes(parts.a, {op.a().rows, op.a().cols}, out);
    if (parts.b) copy_lanes(parts.b, {op.b().rows, op.b().cols}, out);
    if (!parts.a || !parts.b) return;
    if (is_integer(type)) return map_lanes(kernels.integers, parts, both, out);
    map_lanes(kernels.floats, parts, both, out);
  });
}

OpDef part_fold(const FoldKind& kind) {
  OpDef def = vector_op(fmt::format("vpart{}", kind.part_name), Flow::kTraced,
                        {ub_source(Role::kA), ub_source(Role::kB)}, kVectorNumbers);
  add_settings(def, {&kARows, &kACols, &kBRows, &kBCols});
  def.needs = needs_arithmetic;
  def.shape = shape_parts;
  def.cost = one_pass<CostClass::kTwoSources>;
  def.trace = trace_parts;
  def.execute = [&kind, index = lane_function_named(kind.lane_function)](const Op& op,
                                                                         const Memories& memories) {
    combine_parts(lane_functions()[index].kernels, kind.identity, op, memories);
  };
  return def;
}

}  // namespace

std::vector<OpDef> reduce_ops() {
  std::vector<OpDef> defs;
  for (const FoldKind& kind : kFolds)
    defs.insert(defs.end(), {row_fold(kind), column_fold(kind), part_fold(kind)});
  for (const Extreme extreme : {Extreme::kLargest, Extreme::kSmallest})
    defs.insert(defs.end(), {position_of(extreme, true), position_of(extreme, false)});
  return defs;
}

}  // namespace cubesim
