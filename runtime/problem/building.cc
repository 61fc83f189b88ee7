#include "runtime/problem/building.h"

#include <algorithm>
#include <cmath>

namespace cubesim {

Axes simplified(const Axes& axes) {
  if (extent_of(axes) == 0) return {{0, 1}};
  Axes merged;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    if (!merged.empty() && merged.back().stride == axis.extent * axis.stride) {
      merged.back() = {merged.back().extent * axis.extent, axis.stride};
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.empty()) merged.push_back({1, axes.empty() ? 1 : axes.back().stride});
  return merged;
}

View make_view(int tensor, Shape batch, const Axes& rows, const Axes& cols) {
  View view{.tensor = tensor, .batch = std::move(batch), .rows = simplified(rows), .cols = simplified(cols)};
  const auto unit = [](const Axes& axes) { return axes.back().stride == 1 && axes.back().extent > 1; };
  view.column_major =
      unit(view.rows) && !unit(view.cols) && (extent_of(view.cols) > 1 || view.cols.back().stride > 1);
  return view;
}

View scalar_view(int tensor, const Gemm& gemm) {
  return make_view(tensor, Shape(gemm.batch.size()), {{gemm.m, 0}}, {{gemm.n, 0}});
}

DType widest_sum(const Chip& chip, DType a, DType b) {
  if (const ProductKind* kind = chip.product(real_part(a), real_part(b))) return kind->sum;
  if (is_integer(a)) return DType::kS32;
  return real_part(a) == DType::kF64 ? DType::kF64 : DType::kF32;
}

DType usual_result_type(DType input) {
  if (is_integer(input)) return DType::kS32;
  return is_small_float(input) ? DType::kF32 : input;
}

DType compute_type(const Problem& problem, const Gemm& gemm) {
  // An s32 result has no room for an operand's fractions, and f32 would round its large sums.
  const auto counts_as_whole = [&](const View& view) {
    return !view || is_integer(problem.type_of(view)) || problem.type_of(gemm.out) == DType::kS32;
  };
  const auto stays_whole = [&](const Step& step) {
    return step.constant == std::round(step.constant.real()) && step.function <= Activation::kAbs &&
           counts_as_whole(step.view) && counts_as_whole(step.factor);
  };
  if (gemm.sum == DType::kS32 && std::ranges::all_of(gemm.steps, stays_whole)) return DType::kS32;
  return gemm.sum == DType::kF64 ? DType::kF64 : DType::kF32;
}

void swap_operands(Gemm& gemm) {
  std::swap(gemm.a, gemm.b);
  std::swap(gemm.m, gemm.n);
  std::vector<View*> views = {&gemm.out};
  for (Input* input : {&gemm.a, &gemm.b})
    views.insert(views.end(),
                 {&input->view, &input->prescale, &input->scales, &input->kept, &input->indices});
  for (Step& step : gemm.steps) views.insert(views.end(), {&step.view, &step.factor});
  for (View* view : views) *view = view->transposed();
  gemm.out.column_major = false;
}

void make_sparse(Problem& problem, Gemm& gemm, bool left) {
  Input& input = left ? gemm.a : gemm.b;
  problem.tensors[input.view.tensor].use = TensorSpec::kDense;
  const TensorSpec dense = problem.tensors[input.view.tensor];
  const auto part = [&](const char* suffix, DType type, int64_t depth) {
    const int64_t width = left ? gemm.m : gemm.n;
    Shape shape = gemm.batch;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (input.view.batch[axis] == 0 && input.view.table < 0) shape[axis] = 1;
    }
    shape.insert(shape.end(), {width, depth});
    Shape batch = row_major_strides(shape);
    batch.resize(gemm.batch.size());
    for (size_t axis = 0; axis < batch.size(); ++axis) batch[axis] *= shape[axis] > 1 ? 1 : 0;
    const View view{.tensor = problem.add({dense.name + suffix, type, shape, TensorSpec::kCompressed}),
                    .batch = batch,
                    .rows = {{width, depth}},
                    .cols = {{depth, 1}}};
    return left ? view : view.transposed();
  };
  input.kept = part("_kept", dense.type, 2 * ceil_div(gemm.k, 4));
  input.indices = part("_indices", DType::kU4, ceil_div(gemm.k, 4));
}

}  // namespace cubesim
