// Vector instructions that make masks, and that choose by them.
#include "base/error.h"
#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using vector_attr::kN;
using vector_attr::kTest;
using vector_role::kMask;

constexpr int64_t kBitsInByte = 8;

Extents mask_extents(const Tile& lanes) {
  return {lanes.rows, ceil_div(std::clamp<int64_t>(lanes.cols, 0, kMaxElements), kBitsInByte)};
}

void check_second_operand(const Op& op) {
  require_one_second_operand(op);
  if (!op.b() || op.b().type == op.a().type) return;
  fail("{} does not mix {} and {}; give both one type", op.def->name, name_of(op.a().type),
       name_of(op.b().type));
}

std::vector<Need> comparison_needs(const Op& op, const CoreSpec& core) {
  std::vector<Need> needs = needs_arithmetic(op, core);
  const DType type = op.a().type;
  const auto test = op.word<Comparison>(kTest);
  if (test == Comparison::kEqual || test == Comparison::kUnequal) return needs;
  needs.push_back(
      {fmt::format("vector comparison of {} but for equality", name_of(type)), [=](const CoreSpec& chip) {
         return chip.any_types || chip.vector_types[static_cast<size_t>(type)].ordered;
       }});
  return needs;
}

// Padding is the end of a row, so a byte is padding if its first lane is.
void trace_comparison(const Op& op, const Memories& /*memories*/, Trace& trace) {
  for (const Role* role : {&Role::kA, &Role::kB}) {
    const Tile& source = op.tile(*role);
    for (int64_t row = 0; row < op.a().rows; ++row) {
      for (int64_t col = 0; col < op.a().cols; ++col) {
        const Trace::Element byte{row, col / kBitsInByte};
        if (col % kBitsInByte == 0) {
          trace.copies(byte, *role, repeated_place(source, row, col));
        } else {
          trace.lends_bit(byte, *role, repeated_place(source, row, col));
        }
      }
    }
  }
}

OpDef compare() {
  OpDef def = vector_op("vcmp", Flow::kTraced,
                        {ub_source(Role::kA, kVectorNumbers), optional_ub_source(Role::kB)}, {DType::kU8});
  add_settings(def, {&kTest, &Attr::kP, &kN});
  def.check_form = check_second_operand;
  def.needs = comparison_needs;
  def.shape = [](Op& op) {
    set_window(op, Role::kA, clipped(op, Role::kA));
    clip_unless_repeated(op, Role::kB);
    set_window(op, Role::kOut, mask_extents(op.a()));
  };
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    return sources_fit(op, op.a(), diagnostics) && scalar_fits(op, op.a().type, diagnostics);
  };
  def.cost = [](const Op& op, const CoreSpec& core) {
    return VectorWork(op, core, op.a()).pass(op.b() ? CostClass::kTwoSources : CostClass::kOneSource).cost();
  };
  def.trace = trace_comparison;
  def.execute = [](const Op& op, const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines a = lines.source(Role::kA);
    const Lines b = lines.b_or_scalar(a.type);
    lines.write([&](const Lines& mask) {
      compare_lanes(op.word<Comparison>(kTest), a, b, {op.a().rows, op.a().cols}, mask);
    });
  };
  return def;
}

void trace_selection(const Op& op, const Memories& memories, Trace& trace) {
  OperandLines lines(op, memories, OperandLines::kAny);
  const Lines mask = lines.source(kMask);
  for (int64_t row = 0; row < op.out().rows; ++row) {
    for (int64_t col = 0; col < op.out().cols; ++col) {
      const bool set = (*mask.at(row, col / kBitsInByte) >> col % kBitsInByte & 1) != 0;
      const Role& chosen = set ? Role::kA : Role::kB;
      trace.copies({row, col}, kMask, repeated_place(op.tile(kMask), row, col / kBitsInByte));
      trace.copies({row, col}, chosen, repeated_place(op.tile(chosen), row, col));
    }
  }
}

OpDef select() {
  OpDef def = vector_op("vsel", Flow::kTraced,
                        {ub_source(Role::kA), optional_ub_source(Role::kB), ub_source(kMask, {DType::kU8})});
  add_settings(def, {&Attr::kP, &kN});
  def.check_form = [](const Op& op) {
    require_one_data_type(op);
    check_second_operand(op);
  };
  def.shape = [](Op& op) {
    clip_elementwise(op);
    const Extents mask = mask_extents(op.out());
    set_window(op, kMask, {op.tile(kMask).rows == 1 ? 1 : mask.rows, mask.cols});
  };
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    return sources_fit(op, op.out(), diagnostics) && scalar_fits(op, op.out().type, diagnostics);
  };
  // The mask is set up for one row at a time.
  def.cost = [](const Op& op, const CoreSpec& core) {
    VectorWork work(op, core, op.out());
    const int64_t lines = by_column(op.out().layout) ? op.out().cols : op.out().rows;
    return work.add(CostClass::kSelection, lines * work.repeats_in_line(), lines).cost();
  };
  def.trace = trace_selection;
  def.execute = [](const Op& op, const Memories& memories) {
    OperandLines lines(op, memories, OperandLines::kAny);
    const Lines mask = lines.source(kMask);
    const Lines set = lines.source(Role::kA);
    const Lines clear = lines.b_or_scalar(set.type);
    lines.write([&](const Lines& out) { select_lanes(mask, set, clear, lines.extents(), out); });
  };
  return def;
}

}  // namespace

std::vector<OpDef> selection_ops() { return {compare(), select()}; }

}  // namespace cubesim
