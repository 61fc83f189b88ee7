// The vector instructions that convert: the vector unit's own, and one that does as the fixpipe does.
#include "base/error.h"
#include "isa/arithmetic/conversion.h"
#include "isa/numbers/convert.h"
#include "isa/ops/lane_settings.h"
#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

Cost conversion_cost(const Op& op, const CoreSpec& core) {
  return elementwise_cost(op, core, std::array{CostClass::kConversion});
}

ConversionMode mode_of(const Op& op, const CoreSpec& core) {
  const DType from = op.a().type;
  const DType to = op.out().type;
  ConversionMode mode{.rounding = op.word<Rounding>(vector_attr::kRound), .to_whole = from == to};
  if (is_integer(to)) {
    const bool wraps =
        core.any_types || std::ranges::count(core.vector_types[static_cast<size_t>(from)].wraps_to, to) > 0;
    mode.clamps = op.on(Attr::kSaturate) || !wraps;
  } else {
    mode.clamps = op.on(Attr::kSaturate) && largest_value(to) < largest_value(from);
  }
  return mode;
}

OpDef convert() {
  OpDef def = vector_op("vconvert", Flow::kElementwise, {ub_source(Role::kA)});
  add_settings(def, {&vector_attr::kRound, &Attr::kSaturate});
  add_lane_settings(def);
  def.check_form = [](const Op& op) {
    for (const DType type : {op.a().type, op.out().type}) {
      if (type == DType::kF64 || type == DType::kE8m0 || type == DType::kU64)
        fail("vconvert does not take {}; use vcast", name_of(type));
    }
  };
  def.needs = [](const Op& op, const CoreSpec& /*core*/) {
    const DType from = op.a().type;
    const DType to = op.out().type;
    const auto converts = [=](const CoreSpec& core) {
      return core.any_types ||
             std::ranges::count(core.vector_types[static_cast<size_t>(from)].converts_to, to) > 0;
    };
    return std::vector<Need>{
        {fmt::format("vector conversion from {} to {}", name_of(from), name_of(to)), converts}};
  };
  def.cost = conversion_cost;
  def.execute = [](const Op& op, const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kLaneByLane);
    const Lines from = lines.source(Role::kA);
    lines.write(
        [&](const Lines& out) { convert_lanes(from, mode_of(op, *memories.core), lines.extents(), out); });
  };
  return def;
}

void zero_negatives(const Lines& lines, Extents extents) {
  for (int64_t row = 0; row < extents.rows; ++row) {
    for (int64_t col = 0; col < extents.cols; ++col) {
      uint8_t* code = lines.at(row, col);
      if (decode(lines.type, load_code(lines.type, code, 0)) < 0) store_code(lines.type, code, 0, 0);
    }
  }
}

// The fixpipe's arithmetic is in f64, which does not hold every 64-bit integer.
void execute_cast(const Op& op, const Memories& memories) {
  const auto is_long = [](const Tile& tile) { return is_integer(tile.type) && bits_of(tile.type) == 64; };
  const bool scales = op.tile(Role::kWords) || op.has(Attr::kQuant) || op.has(Attr::kSeed);
  if (scales || (!is_long(op.a()) && !is_long(op.out()))) return convert_tile(op, memories);
  OperandLines lines(op, memories, OperandLines::kLaneByLane);
  const Lines from = lines.source(Role::kA);
  lines.write([&](const Lines& out) {
    convert_lanes(from, {.clamps = is_integer(out.type) || op.on(Attr::kSaturate)}, lines.extents(), out);
    if (op.on(Attr::kRelu)) zero_negatives(out, lines.extents());
  });
}

OpDef cast() {
  OpDef def = vector_op("vcast", Flow::kElementwise,
                        {ub_source(Role::kA), optional_ub_source(Role::kWords, {DType::kU64, DType::kS64})});
  add_settings(def, {&Attr::kRelu, &Attr::kQuant, &Attr::kSaturate, &Attr::kSeed, &Attr::kPosition,
                     &Attr::kPositionPitch});
  def.check_form = nullptr;
  def.shape = [](Op& op) {
    clip_elementwise(op);
    if (op.tile(Role::kWords)) set_window(op, Role::kWords, {1, op.out().cols});
  };
  def.check_shape = lanes_fit;
  def.cost = conversion_cost;
  def.execute = execute_cast;
  return def;
}

}  // namespace

std::vector<OpDef> cast_ops() { return {cast(), convert()}; }

}  // namespace cubesim
