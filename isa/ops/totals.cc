// The reductions of a matmul's epilogue. They take any types, and fold along the destination's extents of 1
// in ascending order.
#include <cmath>

#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

struct RoundedSum {
  double operator()(DType type, double total, double value) const { return round_to(type, total + value); }
  long double operator()(DType type, long double total, long double value) const {
    return std::clamp(total + value, least_integer(type), greatest_integer(type));
  }
};

struct LargerMagnitude {
  template <class Number>
  Number operator()(DType /*type*/, Number total, Number value) const {
    return std::fmax(total, std::fabs(value));
  }
};

// Step(type, total, value) gives the next total. Totals start from 0, or from the destination.
template <class Step, class Number>
void fold_as(const Op& op, const Memories& memories) {
  const Tile& in = op.a();
  const Tile& out = op.out();
  OperandLines lines(op, memories, OperandLines::kAny);
  std::vector<Number> totals(out.rows * out.cols);
  if (op.accumulates()) {
    const Lines before = lines.source(Role::kOut);
    for (int64_t row = 0; row < out.rows; ++row)
      widen(out.type, before.at(row, 0), out.cols, &totals[row * out.cols]);
  }
  const Lines from = lines.source(Role::kA);
  std::vector<Number> values(in.cols);
  for (int64_t row = 0; row < in.rows; ++row) {
    widen(in.type, from.at(row, 0), in.cols, values.data());
    for (int64_t col = 0; col < in.cols; ++col) {
      const Trace::Element place = repeated_place(out, row, col);
      Number& total = totals[place.row * out.cols + place.col];
      total = Step()(out.type, total, values[col]);
    }
  }
  lines.write([&](const Lines& to) {
    for (int64_t row = 0; row < out.rows; ++row)
      narrow(out.type, &totals[row * out.cols], out.cols, to.at(row, 0));
  });
}

// An f64 does not hold every 64-bit integer.
template <class Step>
void fold(const Op& op, const Memories& memories) {
  const DType from = op.a().type;
  const DType to = op.out().type;
  if (is_integer(from) && is_integer(to) && std::max(bits_of(from), bits_of(to)) == 64)
    return fold_as<Step, long double>(op, memories);
  fold_as<Step, double>(op, memories);
}

bool destination_fits(const Op& op, Diagnostics& diagnostics) {
  if (!op.a().empty() && fits_or_repeats(op.out(), op.a())) return true;
  return diagnostics.reject(FindingKind::kShape, "{} does not fit {}; each extent must be equal, or 1",
                            diagnostics.describe(op.a()), diagnostics.describe(op.out()));
}

OpDef total(std::string name, bool of_magnitudes, void (*execute)(const Op&, const Memories&)) {
  OpDef def = vector_op(std::move(name), Flow::kReduce, {ub_source(Role::kA)});
  def.attrs.clear();
  def.check_form = nullptr;
  def.check_shape = destination_fits;
  def.cost = [of_magnitudes](const Op& op, const CoreSpec& core) {
    VectorWork work(op, core, op.a());
    if (op.a().type != op.out().type) work.pass(CostClass::kConversion);
    if (of_magnitudes) work.pass(CostClass::kOneSource);
    work.pass(CostClass::kTwoSources);
    if (op.out().cols != op.a().cols)
      work.add(of_magnitudes ? CostClass::kRowExtreme : CostClass::kRowSum, op.out().rows);
    return work.cost();
  };
  def.execute = execute;
  return def;
}

}  // namespace

std::vector<OpDef> total_ops() {
  OpDef sum = total("vsum", false, fold<RoundedSum>);
  add_settings(sum, {&Attr::kInit});
  sum.shape = [](Op& op) {
    if (!op.on(Attr::kInit)) op.operands[Role::kOut].access = Access::kUpdate;
  };
  return {sum, total("vamax", true, fold<LargerMagnitude>)};
}

}  // namespace cubesim
