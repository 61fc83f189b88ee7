#include "isa/ops/vector_op.h"

namespace cubesim {

Cost vector_cost(const Op& op, const CoreSpec& core, CostClass cost) {
  const Tile& out = op.out();
  DType widest = out.type;
  int64_t passes = core.costs.passes(cost);
  for (const Tile* source : {&op.a(), &op.b()}) {
    if (!*source) continue;
    if (bits_of(source->type) > bits_of(widest)) widest = source->type;
    if (source->type != out.type && cost != CostClass::kConversion)
      passes += core.costs.passes(CostClass::kConversion);
  }
  const Tile& lanes = op.def->flow == Flow::kReduce ? op.a() : out;
  const Bytes work = packed_size(widest, lanes.rows * lanes.cols) * passes;
  return {core.costs.vector_issue + whole_cycles(work.real() / core.costs.vector_rate), {}};
}

bool extents_fit(const Op& op, Diagnostics& diagnostics) {
  const Tile& out = op.out();
  const bool reduces = op.def->flow == Flow::kReduce;
  const auto fits = [&](int64_t from, int64_t to) {
    return from == to || (from > 0 && (reduces ? to : from) == 1);
  };
  for (const Tile* source : {&op.a(), &op.b()}) {
    if (!*source || (fits(source->rows, out.rows) && fits(source->cols, out.cols))) continue;
    return diagnostics.reject(FindingKind::kShape, "{} does not fit {}; each extent must be equal, or 1",
                              diagnostics.describe(*source), diagnostics.describe(out));
  }
  return true;
}

OpDef vector_op(std::string name, Flow flow, CostClass cost, void (*execute)(const Op&, const Memories&)) {
  return {
      .name = std::move(name),
      .operands = {{&Role::kOut, Access::kWrite, {Space::kUb}}, {&Role::kA, Access::kRead, {Space::kUb}}},
      .flow = flow,
      .pipe = always_on<Pipe::kVector>,
      .check_shape = extents_fit,
      .cost = [cost](const Op& op, const CoreSpec& core) { return vector_cost(op, core, cost); },
      .execute = execute,
  };
}

}  // namespace cubesim
