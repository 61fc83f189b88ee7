// Makes the definitions of the elementwise instructions from their entries.
#include <cmath>

#include "base/error.h"
#include "isa/ops/lane_function.h"
#include "isa/ops/lane_settings.h"
#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using vector_attr::kN;
using vector_attr::kTyped;
using vector_role::kC;

// The type of `b`, `c` and the scalar.
DType working_type(const Op& op) { return is_integer(op.a().type) ? op.out().type : op.a().type; }

LaneSources ordered_sources(const Op& op, const Lines& a, const Lines& b, const Lines& c) {
  return op.on(vector_attr::kReverse) ? LaneSources{b, a, c} : LaneSources{a, b, c};
}

void execute_typed(const LaneFunction& function, const Op& op, const Memories& memories) {
  const DType type = working_type(op);
  OperandLines lines(op, memories, OperandLines::kLaneByLane);
  const Lines a = lines.source(Role::kA);
  const Lines b = function.sources > 1 ? lines.b_or_scalar(type) : Lines();
  const Lines c = function.sources > 2 && !op.tile(kC) ? lines.constant(type, 0) : lines.source(kC);
  const LaneSources sources = ordered_sources(op, a, b, c);
  lines.write([&](const Lines& out) {
    if (is_integer(type)) return map_lanes(function.kernels.integers, sources, lines.extents(), out);
    map_lanes(function.kernels.floats, sources, lines.extents(), out);
  });
}

// Whether working in f32 gives the bits that working in f64 would. For one sum or product, rounding twice is
// harmless if the first rounding keeps twice the bits of the second, and two more.
bool f32_will_do(const Op& op) {
  const DType out = op.out().type;
  if (std::ranges::count(kVectorFloats, out) == 0) return false;
  const auto fits = [&](DType type) { return type == out || (out == DType::kF32 && bits_of(type) <= 16); };
  if (op.b()) return fits(op.a().type) && fits(op.b().type);
  return fits(op.a().type) && !op.has(kN) && round_to(out, op.real(Attr::kP)) == op.real(Attr::kP);
}

// Whether all are integers, and one may be too long for an f64.
bool has_long_integers(const Op& op) {
  const double p = op.real(Attr::kP);
  const bool whole_b = op.b() ? is_integer(op.b().type) : std::isfinite(p) && p == std::floor(p);
  return whole_b && is_integer(op.a().type) && is_integer(op.out().type) &&
         (op.has(kN) || bits_of(op.a().type) == 64 || bits_of(op.out().type) == 64 ||
          (op.b() && bits_of(op.b().type) == 64));
}

void execute_any_mix(const LaneFunction& function, const Op& op, const Memories& memories) {
  OperandLines lines(op, memories, OperandLines::kLaneByLane);
  const Lines a = lines.source(Role::kA);
  const LaneSources sources =
      ordered_sources(op, a, lines.b_or_scalar(op.has(kN) ? DType::kS64 : DType::kF64), {});
  lines.write([&](const Lines& out) {
    if (f32_will_do(op)) return map_lanes(function.kernels.floats, sources, lines.extents(), out);
    if (has_long_integers(op)) return map_lanes(function.kernels.exact, sources, lines.extents(), out);
    map_lanes(function.kernels.doubles, sources, lines.extents(), out);
  });
}

// The table has the steps for two tiles.
Cost lane_cost(const LaneFunction& function, const Op& op, const CoreSpec& core) {
  bool has_scalar = function.sources > 1 && !op.b();
  CostSteps steps;
  for (const CostClass step : function.steps.all()) {
    const bool takes_scalar = std::exchange(has_scalar, false);
    if (takes_scalar && step == CostClass::kDivision) steps.add(CostClass::kCopy);
    if (step == CostClass::kReciprocal && op.tile(Role::kScratch)) {
      // With room to work in, the chip takes the precise way.
      steps.add(CostClass::kSquareRoot);
      steps.add(CostClass::kDivision);
    } else {
      const bool one_tile =
          takes_scalar && step == CostClass::kTwoSources && (function.steps.all().size() > 1 || !op.tile(kC));
      steps.add(one_tile ? CostClass::kOneSource : step);
    }
  }
  return elementwise_cost(op, core, steps.all());
}

void check_typed_form(const Op& op) {
  require_one_data_type(op);
  require_one_second_operand(op);
}

void check_any_mix_form(const Op& op) {
  if (!op.on(kTyped)) return;
  check_typed_form(op);
  if (std::ranges::count(kVectorNumbers, op.out().type) == 0)
    fail("the vector unit has no arithmetic in {}; remove `typed`", name_of(op.out().type));
}

void check_quantising_form(const Op& op) {
  require_one_second_operand(op);
  if (op.has(vector_attr::kReverse)) fail("{} takes no 'reverse'; remove it", op.def->name);
  for (const Role* role : {&Role::kB, &kC}) {
    if (!op.tile(*role) || op.tile(*role).type == working_type(op)) continue;
    fail("'{}' of this {} must be {}; convert it first", role->name, op.def->name, name_of(working_type(op)));
  }
}

bool is_typed(const Op& op) { return op.on(kTyped) || !op.def->takes(kTyped); }

struct FamilyRules {
  std::vector<DType> a, out;
  void (*check_form)(const Op&);
  bool needs_arithmetic;
};

FamilyRules rules_of(LaneFamily family) {
  using enum DType;
  switch (family) {
    case LaneFamily::kNumbers: return {kVectorNumbers, kVectorNumbers, check_typed_form, true};
    case LaneFamily::kFloats: return {kVectorFloats, kVectorFloats, check_typed_form, true};
    case LaneFamily::kBits: return {kVectorIntegers, kVectorIntegers, check_typed_form, false};
    case LaneFamily::kQuantise: return {kVectorFloats, {kS8, kU8}, check_quantising_form, true};
    case LaneFamily::kDequantise: return {{kS8, kU8, kS16}, kVectorFloats, check_quantising_form, false};
    case LaneFamily::kAnyMix: break;
  }
  return {{}, {}, check_any_mix_form, true};
}

OpDef lane_op(size_t index) {
  const LaneFunction& function = lane_functions()[index];
  const FamilyRules rules = rules_of(function.family);
  std::vector<OperandDef> sources = {ub_source(Role::kA, rules.a)};
  if (function.sources > 1) sources.push_back(optional_ub_source(Role::kB));
  if (function.sources > 2) sources.push_back(rules.a == rules.out ? ub_source(kC) : optional_ub_source(kC));
  OpDef def = vector_op(std::string(function.name), Flow::kElementwise, sources, rules.out);
  if (function.sources > 1) add_settings(def, {&Attr::kP, &kN, &vector_attr::kReverse});
  if (function.family == LaneFamily::kAnyMix) add_settings(def, {&Attr::kQ, &kTyped});
  add_lane_settings(def);
  def.check_form = rules.check_form;
  if (rules.needs_arithmetic) {
    def.needs = [](const Op& op, const CoreSpec& core) {
      return is_typed(op) ? needs_arithmetic(op, core) : std::vector<Need>();
    };
  }
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    return lanes_fit(op, diagnostics) &&
           scalar_fits(op, is_typed(op) ? working_type(op) : DType::kF64, diagnostics);
  };
  def.cost = [&function](const Op& op, const CoreSpec& core) { return lane_cost(function, op, core); };
  def.execute = [index](const Op& op, const Memories& memories) {
    if (is_typed(op)) return execute_typed(lane_functions()[index], op, memories);
    execute_any_mix(lane_functions()[index], op, memories);
  };
  return def;
}

}  // namespace

size_t lane_function_named(std::string_view name) {
  const std::span<const LaneFunction> functions = lane_functions();
  const auto found = std::ranges::find(functions, name, &LaneFunction::name);
  invariant(found != functions.end(), "a fold names an elementwise instruction");
  return found - functions.begin();
}

std::vector<OpDef> elementwise_ops() {
  std::vector<OpDef> defs;
  for (size_t index = 0; index < lane_functions().size(); ++index) defs.push_back(lane_op(index));
  return defs;
}

}  // namespace cubesim
