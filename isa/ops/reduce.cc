// Vector instructions that fold a tile along its destination's extents of 1, in ascending order.
#include <cmath>

#include "isa/arithmetic/values.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

// kFold(type, total, value) gives the next total. Totals start from 0, or from the destination.
template <double (*kFold)(DType, double, double)>
void execute_reduction(const Op& op, const Memories& memories) {
  static thread_local std::vector<double> source;
  static thread_local std::vector<double> totals;
  const Tile& out = op.out();
  const Tile& in = op.a();
  read_values(memories, in, in.rows, in.cols, source);
  totals.assign(out.rows * out.cols, 0);
  if (op.accumulates()) read_values(memories, out, out.rows, out.cols, totals);
  for (int64_t row = 0; row < in.rows; ++row) {
    for (int64_t col = 0; col < in.cols; ++col) {
      double& total = totals[(out.rows == 1 ? 0 : row) * out.cols + (out.cols == 1 ? 0 : col)];
      total = kFold(out.type, total, source[row * in.cols + col]);
    }
  }
  write_values(memories, out, totals);
}

double rounded_sum(DType type, double total, double value) { return round_to(type, total + value); }
double larger_magnitude(DType /*type*/, double total, double value) {
  return std::fmax(total, std::fabs(value));
}

OpDef sum() {
  OpDef def = vector_op("vsum", Flow::kReduce, CostClass::kSimple, execute_reduction<rounded_sum>);
  def.attrs = {{&Attr::kInit}};
  def.shape = [](Op& op) {
    if (!op.on(Attr::kInit)) op.operands[Role::kOut].access = Access::kUpdate;
  };
  return def;
}

}  // namespace

std::vector<OpDef> reduce_ops() {
  return {sum(), vector_op("vamax", Flow::kReduce, CostClass::kLargestMagnitude,
                           execute_reduction<larger_magnitude>)};
}

}  // namespace cubesim
