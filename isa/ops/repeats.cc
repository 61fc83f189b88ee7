// Vector instructions in the hardware's own shape, in which a row is one repeat of 256 bytes: the folds
// within a repeat, and the one that spreads elements over blocks.
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "isa/numbers/convert.h"
#include "isa/ops/lane_function.h"
#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"
#include "isa/vector/reduction.h"

namespace cubesim {
namespace {

using vector_attr::kAStride, vector_attr::kLanes, vector_attr::kLanesHigh;

enum class Gives : uint8_t { kValue, kValueIndex, kIndexValue, kIndex };
const std::vector<std::string> kGivesNames = {"value", "value_index", "index_value", "index"};
constexpr Attr kGives{"gives", kGivesNames}, kByBlock{"by_block"};

struct RepeatFold {
  std::string_view name, lane_function;
  double identity;
  std::optional<Extreme> extreme;
};
constexpr auto kRepeatFolds = std::to_array<RepeatFold>({{"vfoldsum", "vadd", -0.0, std::nullopt},
                                                         {"vfoldmax", "vmax", -HUGE_VAL, Extreme::kLargest},
                                                         {"vfoldmin", "vmin", HUGE_VAL, Extreme::kSmallest}});

// The lanes of a repeat that a fold takes, and the groups of them that each give one result.
class FoldedLanes {
 public:
  explicit FoldedLanes(const Op& op)
      : mask_(mask_of(op)),
        block_(kBlockBytes / host_bytes(op.a().type)),
        stride_(op.has(kAStride) ? op.integer(kAStride) : 1),
        end_(kBlocksInRepeat * block_),
        group_(op.on(kByBlock) ? block_ : end_) {
    while (end_ > 0 && !has(end_ - 1)) --end_;
  }

  bool has(int64_t lane) const { return (mask_[lane / 64] >> lane % 64 & 1) != 0; }
  int64_t first() const {
    int64_t lane = 0;
    while (lane < end_ && !has(lane)) ++lane;
    return lane;
  }
  int64_t end() const { return end_; }
  int64_t group() const { return group_; }
  int64_t groups() const { return ceil_div(end_, group_); }
  bool has_legal_stride() const { return stride_ >= 0 && stride_ <= UINT16_MAX; }
  int64_t column_of(int64_t lane) const { return lane / block_ * stride_ * block_ + lane % block_; }
  int64_t columns() const {
    if (end_ == 0 || !has_legal_stride()) return 1;
    return stride_ == 0 ? std::min(end_, block_) : column_of(end_ - 1) + 1;
  }

 private:
  static std::array<int64_t, 2> mask_of(const Op& op) {
    if (!op.has(kLanes) && !op.has(kLanesHigh)) return {-1, -1};
    return {op.integer(kLanes), op.integer(kLanesHigh)};
  }

  std::array<int64_t, 2> mask_;
  int64_t block_, stride_, end_, group_;
};

int64_t results_in_group(const Op& op) {
  const auto gives = op.word<Gives>(kGives);
  return gives == Gives::kValueIndex || gives == Gives::kIndexValue ? 2 : 1;
}

void check_fold_form(const Op& op) {
  require_row_major(op, Role::kA);
  if (op.on(kByBlock) && op.on(kGives)) fail("a fold by block gives only values; remove `gives`");
  if (op.word<Gives>(kGives) != Gives::kIndex) return require_one_data_type(op);
  if (op.out().type != DType::kU32) fail("an index alone is a u32; give the destination that type");
}

void shape_fold(Op& op) {
  const FoldedLanes lanes(op);
  const int64_t repeats = clipped(op, Role::kA).rows;
  set_window(op, Role::kA, {repeats, lanes.columns()});
  set_window(op, Role::kOut, {repeats, lanes.groups() * results_in_group(op)});
}

void trace_fold(const Op& op, const Memories& /*memories*/, Trace& trace) {
  const FoldedLanes lanes(op);
  const int64_t results = results_in_group(op);
  for (int64_t row = 0; row < op.a().rows; ++row) {
    for (int64_t lane = 0; lane < lanes.end(); ++lane) {
      for (int64_t i = 0; i < results && lanes.has(lane); ++i)
        trace.mixes({row, lane / lanes.group() * results + i}, Role::kA, {row, lanes.column_of(lane)});
    }
  }
}

// Each group's lanes as a row, with the identity in those that are masked.
std::vector<uint8_t> grouped(const Lines& from, int64_t repeats, const FoldedLanes& lanes,
                             const Lines& identity) {
  const int64_t size = host_bytes(from.type);
  const int64_t width = lanes.groups() * lanes.group();
  std::vector<uint8_t> codes(repeats * width * size);
  for (int64_t row = 0; row < repeats; ++row) {
    for (int64_t lane = 0; lane < width; ++lane) {
      const uint8_t* code = lanes.has(lane) ? from.at(row, lanes.column_of(lane)) : identity.first;
      std::memcpy(&codes[(row * width + lane) * size], code, size);
    }
  }
  return codes;
}

void execute_fold(const RepeatFold& kind, const LaneKernels& kernels, const Op& op,
                  const Memories& memories) {
  const FoldedLanes lanes(op);
  const DType type = op.a().type;
  uint64_t identity_code = encode(type, kind.identity);
  const Lines identity{reinterpret_cast<uint8_t*>(&identity_code), type, 0, true};
  const Geometry source(op.a());
  const Lines from{memories.of(op.a()) + source.first_byte(), type, source.line_stride()};
  std::vector<uint8_t> codes = grouped(from, op.a().rows, lanes, identity);
  const Lines groups{codes.data(), type, lanes.group()};
  const Extents extents{op.a().rows * lanes.groups(), lanes.group()};

  const auto gives = op.word<Gives>(kGives);
  const DType out_type = op.out().type;
  const int64_t size = host_bytes(out_type);
  const int64_t results = results_in_group(op);
  std::vector<uint8_t> folded(extents.rows * results * size);
  if (gives != Gives::kIndex)
    fold_rows({kernels, identity}, groups, extents,
              {&folded[gives == Gives::kIndexValue ? size : 0], type, results});
  if (gives != Gives::kValue && kind.extreme) {
    const DType index_type = size == 2 ? DType::kU16 : DType::kU32;
    const Lines indices{&folded[gives == Gives::kValueIndex ? size : 0], index_type, results};
    find_extremes(*kind.extreme, groups, extents, indices);
    // Where every lane holds the identity, a masked one has won the tie.
    const auto first = static_cast<uint64_t>(lanes.first());
    for (int64_t row = 0; row < extents.rows; ++row) {
      uint8_t* index = indices.at(row, 0);
      store_code(index_type, index, 0, std::max(load_code(index_type, index, 0), first));
    }
  }
  scatter_tile(memories.of(op.out()), op.out(), folded.data());
}

OpDef repeat_fold(const RepeatFold& kind) {
  OpDef def = vector_op(std::string(kind.name), Flow::kTraced, {ub_source(Role::kA, kVectorFloats)});
  def.attrs = {{&Attr::kRows}, {&kLanes}, {&kLanesHigh}, {&kAStride}, {&kByBlock}};
  if (kind.extreme) def.attrs.push_back({&kGives});
  def.check_form = check_fold_form;
  def.needs = needs_arithmetic;
  def.shape = shape_fold;
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    return FoldedLanes(op).has_legal_stride() ||
           diagnostics.reject(FindingKind::kShape, "a_stride is {}; give 0 to {}", op.integer(kAStride),
                              UINT16_MAX);
  };
  def.cost = [&kind](const Op& op, const CoreSpec& core) {
    const CostClass whole = kind.extreme ? CostClass::kRowExtreme : CostClass::kRowSum;
    return VectorWork(op, core, op.a())
        .add(op.on(kByBlock) ? CostClass::kTwoSources : whole, op.a().rows)
        .cost();
  };
  def.trace = trace_fold;
  def.execute = [&kind, index = lane_function_named(kind.lane_function)](const Op& op,
                                                                         const Memories& memories) {
    execute_fold(kind, lane_functions()[index].kernels, op, memories);
  };
  return def;
}

OpDef spread_over_blocks() {
  OpDef def = vector_op("vblocks", Flow::kElementwise, {ub_source(Role::kA, kVectorNumbers)});
  def.attrs = {{&Attr::kRows}};
  def.shape = [](Op& op) {
    const int64_t rows = clipped(op, Role::kOut).rows;
    set_window(op, Role::kOut, {rows, kBlockBytes / host_bytes(op.out().type)});
    set_window(op, Role::kA, {rows, 1});
  };
  def.cost = [](const Op& op, const CoreSpec& core) {
    return VectorWork(op, core, op.out())
        .add(CostClass::kCopy, ceil_div(op.out().rows, kBlocksInRepeat))
        .cost();
  };
  def.execute = [](const Op& op, const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines from = lines.source(Role::kA);
    lines.write([&](const Lines& out) { copy_lanes(from, lines.extents(), out); });
  };
  return def;
}

}  // namespace

std::vector<OpDef> repeat_ops() {
  std::vector<OpDef> defs = {spread_over_blocks()};
  for (const RepeatFold& kind : kRepeatFolds) defs.push_back(repeat_fold(kind));
  return defs;
}

}  // namespace cubesim
