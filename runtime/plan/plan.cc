#include "runtime/plan/plan.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/problem/building.h"

namespace cubesim {
namespace {

// What the unit that moves a matrix can cope with.
enum class Reach : uint8_t {
  kCubeLoad,    // rows or columns side by side
  kVectorLoad,  // any two strides
  kRowMajor,    // stores, and complex numbers read as pairs of reals
};

Argument argument_for(const std::string& name, DType type, const Shape& shape, bool nz) {
  return {.name = name, .type = type, .shape = std::vector<Expr>(shape.begin(), shape.end()), .nz = nz};
}

Matrix as_real(Matrix matrix) {
  if (!is_complex(matrix.type)) return matrix;
  matrix.type = real_part(matrix.type);
  for (int64_t* field : {&matrix.cols, &matrix.pitch, &matrix.offset, &matrix.table_unit}) *field *= 2;
  for (int64_t& stride : matrix.batch) stride *= 2;
  return matrix;
}

// Merges the last batch axis into M while the batches share B and their rows follow each other.
void fold_batches(Product& product) {
  std::vector<Matrix*> along_m = {&product.a.data, &product.a.side, &product.out};
  std::vector<Matrix*> shared = {&product.b.data, &product.b.side, &product.bias, &product.words};
  if (std::optional<NarrowWeights>& narrow = product.b.narrow)
    shared.insert(shared.end(), {&narrow->codes, &narrow->scales, &narrow->zeros});
  for (PlacedStep& step : product.steps) {
    for (Matrix* matrix : {&step.view, &step.factor})
      (matrix->rows == 1 ? shared : along_m).push_back(matrix);
  }
  for (auto* list : {&along_m, &shared}) std::erase_if(*list, [](const Matrix* matrix) { return !*matrix; });
  while (!product.batch.empty()) {
    const int64_t extent = product.batch.back();
    const auto follows = [&](const Matrix* matrix) {
      return matrix->layout == Layout::kNd && matrix->table.empty() &&
             matrix->batch.back() == product.m * matrix->pitch && matrix->pitch > 0;
    };
    const auto repeats = [](const Matrix* matrix) {
      return matrix->table.empty() && matrix->batch.back() == 0;
    };
    if (extent > 1 && !(std::ranges::all_of(along_m, follows) && std::ranges::all_of(shared, repeats)))
      return;
    product.m *= extent;
    product.batch.pop_back();
    for (Matrix* matrix : along_m) matrix->rows = product.m;
    for (auto* list : {&along_m, &shared}) {
      for (Matrix* matrix : *list) matrix->batch.pop_back();
    }
  }
}

class Planner {
 public:
  Planner(const Problem& problem, const Chip& chip)
      : problem_(problem), chip_(chip), tensors_(problem.tensors) {}

  Plan make() {
    for (const TensorSpec& tensor : tensors_) {
      if (tensor.use != TensorSpec::kDense)
        plan_.arguments.push_back(argument_for(tensor.name, tensor.type, tensor.shape, tensor.nz));
    }
    for (size_t i = 0; i < problem_.gemms.size(); ++i) {
      gemm_ = &problem_.gemms[i];
      if (!gemm_->empty()) add_product(i);
    }
    return std::move(plan_);
  }

 private:
  // From a plain array's offset to GM's, where NZ matrices and rows of 4-bit elements are padded.
  int64_t in_gm(const View& view, int64_t offset) const {
    const TensorSpec& tensor = tensors_[view.tensor];
    if (tensor.shape.empty() || element_count(tensor.shape) == 0) return offset;
    const int64_t cols = tensor.shape.back();
    if (!tensor.nz)
      return bits_of(tensor.type) == 4 ? offset / cols * round_up(cols, 2) + offset % cols : offset;
    const int64_t rows = tensor.shape[tensor.shape.size() - 2];
    return offset / (rows * cols) * round_up(rows, kFractalLines) *
           round_up(cols, line_elements(Space::kGm, tensor.type));
  }

  Matrix base_of(const View& view) const {
    const TensorSpec& tensor = tensors_[view.tensor];
    Matrix matrix{.argument = tensor.name,
                  .type = tensor.type,
                  .rows = extent_of(view.rows),
                  .cols = extent_of(view.cols),
                  .offset = in_gm(view, view.offset)};
    for (const int64_t stride : view.batch) matrix.batch.push_back(in_gm(view, stride));
    if (view.table >= 0) matrix.table = tensors_[view.table].name;
    return matrix;
  }

  std::optional<Matrix> direct(const View& view, Reach reach) const {
    const TensorSpec& tensor = tensors_[view.tensor];
    Matrix matrix = base_of(view);
    const bool swapped = view.column_major && reach == Reach::kCubeLoad;
    const Axes& outer = swapped ? view.cols : view.rows;
    const Axes& inner = swapped ? view.rows : view.cols;
    if (tensor.nz) {
      matrix.layout = swapped ? Layout::kZn : Layout::kNz;
      matrix.pitch = round_up(tensor.shape[tensor.shape.size() - 2], kFractalLines);
      return matrix;
    }
    if (outer.size() != 1) return std::nullopt;
    // MX scales stored [G, rows, 2] are NZ with lines of two.
    if (tensor.type == DType::kE8m0 && reach == Reach::kCubeLoad && inner.size() == 2 &&
        inner[1].extent == 2 && inner[1].stride == 1 && outer[0].stride == 2) {
      matrix.layout = swapped ? Layout::kZn : Layout::kNz;
      matrix.pitch = inner[0].stride / 2;
      return matrix;
    }
    if (inner.size() != 1) return std::nullopt;
    matrix.layout = swapped ? Layout::kDn : Layout::kNd;
    matrix.pitch = in_gm(view, outer[0].stride);
    matrix.step = inner[0].extent > 1 ? in_gm(view, inner[0].stride) : 1;
    if (bits_of(tensor.type) == 4 && inner[0].stride == 1) matrix.step = 1;
    if (reach == Reach::kCubeLoad && outer[0].stride == 0 && outer[0].extent > 1) return std::nullopt;
    if (reach != Reach::kCubeLoad && outer[0].stride == 0) matrix.rows = 1;
    if (reach == Reach::kVectorLoad && matrix.step == 0) matrix.cols = matrix.step = 1;
    return matrix.step == 1 || reach == Reach::kVectorLoad ? std::optional(matrix) : std::nullopt;
  }

  // A dense workspace for the view's matrices, with the same axes so that a copy can walk both together.
  View dense_like(const View& view, DType type, bool column_major, int64_t row_repeat = 1) {
    View dense = column_major ? view.transposed() : view;
    Shape shape = gemm_->batch;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = view.batch[axis] == 0 && view.table < 0 ? 1 : shape[axis];
    shape.insert(shape.end(), {extent_of(dense.rows) * row_repeat, extent_of(dense.cols)});
    const Shape strides = row_major_strides(shape);
    for (size_t axis = 0; axis < dense.batch.size(); ++axis)
      dense.batch[axis] = shape[axis] > 1 ? strides[axis] : 0;
    int64_t stride = 1;
    for (Axes* axes : {&dense.cols, &dense.rows}) {
      for (auto axis = axes->rbegin(); axis != axes->rend(); ++axis)
        axis->stride = std::exchange(stride, stride * axis->extent);
      stride *= row_repeat;
    }
    tensors_.push_back({plan_.add_workspace(tensors_[view.tensor].name + "_copy", type, shape), type, shape});
    dense = {static_cast<int>(tensors_.size() - 1), 0, dense.batch, dense.rows, dense.cols};
    return column_major ? dense.transposed() : dense;
  }

  // Every axis becomes a batch axis of the pass but two: the destination's innermost, and the longest other.
  VectorPass copy_pass(const View& from, const View& to) const {
    struct Dimension {
      int64_t extent, from, to;
    };
    std::vector<Dimension> dimensions;
    for (const auto& [from_axes, to_axes] : {std::tie(from.rows, to.rows), std::tie(from.cols, to.cols)}) {
      for (size_t i = 0; i < from_axes.size(); ++i)
        dimensions.push_back({from_axes[i].extent, from_axes[i].stride, to_axes[i].stride});
    }
    const bool tabled = from.table >= 0 || to.table >= 0;
    for (size_t axis = 0; axis < gemm_->batch.size() && !tabled; ++axis) {
      if (to.batch[axis] != 0) dimensions.push_back({gemm_->batch[axis], from.batch[axis], to.batch[axis]});
    }
    const auto take_longest = [&](const auto& suits) {
      const auto best = std::ranges::max_element(
          dimensions, {}, [&](const Dimension& one) { return suits(one) ? one.extent : 0; });
      if (best == dimensions.end() || !suits(*best)) return Dimension{1, 1, 1};
      const Dimension taken = *best;
      dimensions.erase(best);
      return taken;
    };
    const Dimension cols = take_longest([](const Dimension& one) { return one.to == 1; });
    const Dimension rows = take_longest([](const Dimension& one) { return one.from != 0; });
    VectorPass pass{.from = base_of(from), .to = base_of(to), .saturate = gemm_->conversion.saturate};
    if (tabled) {
      pass.batch = gemm_->batch;
    } else {
      pass.from.batch.clear();
      pass.to.batch.clear();
    }
    for (const Dimension& outer : dimensions) {
      if (outer.extent == 1) continue;
      if (tabled) fail("a general batch cannot be copied with these strides; use a strided batch");
      pass.batch.push_back(outer.extent);
      pass.from.batch.push_back(in_gm(from, outer.from));
      pass.to.batch.push_back(in_gm(to, outer.to));
    }
    pass.from.rows = pass.to.rows = rows.extent;
    pass.from.cols = pass.to.cols = cols.extent;
    pass.from.pitch = in_gm(from, rows.from);
    pass.from.step = cols.from == 1 ? 1 : in_gm(from, cols.from);
    pass.to.pitch = in_gm(to, rows.to);
    return pass;
  }

  Matrix collapsed(View dense, Reach reach) const {
    dense.rows = simplified(dense.rows);
    dense.cols = simplified(dense.cols);
    return *direct(dense, reach);
  }

  Matrix readable(const View& view, Reach reach, std::optional<DType> type = {}, const View& scale = {}) {
    if (!view) return {};
    const DType stored = tensors_[view.tensor].type;
    if (is_complex(stored)) reach = Reach::kRowMajor;
    if (auto matrix = direct(view, reach); matrix && type.value_or(stored) == stored) return as_real(*matrix);
    const View dense =
        dense_like(view, type.value_or(stored), view.column_major && reach == Reach::kCubeLoad);
    VectorPass pass = copy_pass(view, dense);
    if (scale) {
      pass.scale = *direct(scale, Reach::kVectorLoad);
      pass.scale.batch.assign(pass.batch.size(), 0);
    }
    plan_.before.push_back(std::move(pass));
    return as_real(collapsed(dense, reach));
  }

  Matrix writable(const View& view) {
    if (auto matrix = direct(view, Reach::kRowMajor)) return as_real(*matrix);
    const View dense = dense_like(view, tensors_[view.tensor].type, false);
    plan_.after.push_back(copy_pass(dense, view));
    return as_real(collapsed(dense, Reach::kRowMajor));
  }

  // With A read as [re, im] pairs, row 2k of the real B is B's row k, and row 2k + 1 is i times it.
  Matrix expanded_b() {
    const View& b = gemm_->b.view;
    const View dense = dense_like(b, gemm_->b.type, false, 2);
    Matrix rows_in_pairs = as_real(collapsed(dense, Reach::kRowMajor));
    rows_in_pairs.pitch = 2 * rows_in_pairs.cols;
    const std::optional<Matrix> from = direct(b, Reach::kVectorLoad);
    VectorPass pass{.kind = VectorPass::kExpand,
                    .batch = gemm_->batch,
                    .from = from ? *from : gathered_first(b),
                    .to = rows_in_pairs,
                    .conjugate_a = gemm_->a.conjugate,
                    .conjugate_b = gemm_->b.conjugate};
    for (size_t axis = 0; axis < pass.batch.size(); ++axis)
      pass.batch[axis] = dense.batch[axis] == 0 ? 1 : pass.batch[axis];
    plan_.before.push_back(std::move(pass));
    Matrix real = rows_in_pairs;
    real.rows *= 2;
    real.pitch = real.cols;
    return real;
  }

  Matrix gathered_first(const View& view) {
    const View dense = dense_like(view, tensors_[view.tensor].type, false);
    plan_.before.push_back(copy_pass(view, dense));
    return collapsed(dense, Reach::kRowMajor);
  }

  // Copies a matrix into a new dense one that is like the view, and returns that.
  Matrix copied(const Matrix& from, const View& like) {
    const View dense = dense_like(like, from.type, false);
    VectorPass pass{.batch = gemm_->batch, .from = from, .to = collapsed(dense, Reach::kRowMajor)};
    for (size_t axis = 0; axis < pass.batch.size(); ++axis)
      pass.batch[axis] = dense.batch[axis] == 0 ? 1 : pass.batch[axis];
    plan_.before.push_back(pass);
    return pass.to;
  }

  // The vector cores turn a column-major matrix by gathering its rows. They can gather only from plain
  // columns.
  Matrix by_rows(const Matrix& matrix, const View& view) {
    Matrix columns = matrix;
    std::swap(columns.rows, columns.cols);
    columns.layout = transposed(matrix.layout);
    if (is_fractal(columns.layout)) columns = copied(columns, view.transposed());
    Matrix rows = columns;
    std::swap(rows.rows, rows.cols);
    std::swap(rows.pitch, rows.step);
    return copied(rows, view);
  }

  Factor widened(const Input& input) {
    const Widening& widening = *input.widening;
    const bool turned = input.view.column_major;
    const auto as_stored = [&](const View& view) {
      return readable(turned ? view.transposed() : view, Reach::kCubeLoad);
    };
    NarrowWeights narrow{.codes = as_stored(input.view),
                         .scales = as_stored(widening.scales),
                         .zeros = as_stored(widening.zeros),
                         .group_rows = turned ? widening.group_n : widening.group_k,
                         .group_cols = turned ? widening.group_k : widening.group_n};
    // The difference of two bytes is exact in f16, and its product with an f16 is exact in f32.
    const bool exact_difference =
        !narrow.zeros || (is_integer(narrow.codes.type) && is_integer(narrow.zeros.type));
    if (!narrow.scales ||
        (input.type == DType::kF16 && narrow.scales.type == DType::kF16 && exact_difference))
      narrow.working = DType::kF16;

    Matrix wide = base_of(input.view);
    wide.type = input.type;
    wide.layout = turned ? Layout::kDn : Layout::kNd;
    wide.pitch = round_up(narrow.codes.cols, chip_.timing.aligned_pitch.count());
    // Batches that share their codes but not their scales have different weights.
    for (size_t axis = 0; axis < narrow.scales.batch.size(); ++axis)
      wide.batch[axis] = std::max(wide.batch[axis], narrow.scales.batch[axis]);
    return {.data = wide, .narrow = narrow};
  }

  Factor factor(const Input& input, bool left) {
    const View& data = input.kept ? input.kept : input.view;
    const View& side = input.kept ? input.indices : input.scales;
    if (gemm_->k == 0) {
      Factor zeros{base_of(data), side ? base_of(side) : Matrix()};
      zeros.data.type = real_part(input.type);
      return zeros;
    }
    if (input.widening) return widened(input);
    if (!left && is_complex(input.type)) return {expanded_b()};
    Matrix matrix = readable(data, Reach::kCubeLoad, input.type, input.prescale);
    if (left && by_column(matrix.layout) && !chip_.takes(TypedUse::kTransposedIntoL0a, matrix.type))
      matrix = by_rows(matrix, data);
    return {matrix, readable(side, Reach::kCubeLoad)};
  }

  void add_product(size_t index) {
    const Gemm& gemm = *gemm_;
    const int64_t parts = is_complex(gemm.a.type) ? 2 : 1;
    Product product{.gemm = index,
                    .batch = gemm.batch,
                    .m = gemm.m,
                    .n = gemm.n * parts,
                    .k = gemm.k == 0 ? 4 : gemm.k * parts,
                    .zero_depth = gemm.k == 0,
                    .complex = parts == 2,
                    .a = factor(gemm.a, true),
                    .b = factor(gemm.b, false),
                    .bias = readable(gemm.bias, Reach::kRowMajor),
                    .words = readable(gemm.words, Reach::kRowMajor),
                    .out = writable(gemm.out),
                    .sum = gemm.sum,
                    .compute = gemm.compute,
                    .hf32 = gemm.hf32,
                    .exponent = gemm.exponent,
                    .conversion = gemm.conversion};
    for (const Step& step : gemm.steps) {
      product.steps.push_back(
          {step, step.kind == Step::kSave ? writable(step.view) : readable(step.view, Reach::kVectorLoad),
           readable(step.factor, Reach::kVectorLoad)});
    }
    for (const RowSums& sums : gemm.row_sums) {
      plan_.after.push_back({.kind = VectorPass::kRowSums,
                             .batch = gemm.batch,
                             .from = readable(sums.from, Reach::kCubeLoad),
                             .to = *direct(sums.to, Reach::kRowMajor),
                             .compute = gemm.compute});
    }
    fold_batches(product);
    plan_.products.push_back(std::move(product));
  }

  const Problem& problem_;
  const Chip& chip_;
  std::vector<TensorSpec> tensors_;  // the problem's, then the workspaces
  const Gemm* gemm_ = nullptr;
  Plan plan_;
};

}  // namespace

Operand Matrix::operand(const Expr& address) const {
  const Tile packed{.space = Space::kGm, .type = type, .layout = layout, .box_rows = rows, .box_cols = cols};
  const int64_t packed_pitch =
      layout == Layout::kNd || layout == Layout::kZn ? packed.padded_cols() : packed.padded_rows();
  return {.argument = argument,
          .type = type,
          .layout = layout == Layout::kNd ? Layout::kNative : layout,
          .address = address,
          .box_rows = rows,
          .box_cols = cols,
          .pitch = pitch == packed_pitch ? 0 : pitch,
          .step = step};
}

bool Matrix::is_in_reach(const Chip& chip) const {
  if (!is_fractal(layout)) return pitch <= chip.max_load_pitch;
  return packed_size(type, (pitch - 1) * line_elements(Space::kGm, type)) <= chip.max_load_gap;
}

int64_t Product::k_unit() const {
  int64_t unit = mx() || sparse() ? kMxGranule : kFractalLines;
  for (const Factor* factor : {&a, &b})
    unit = std::max(unit, line_elements(Space::kL1, factor->data.type) * (factor->sparse() ? 2 : 1));
  return unit;
}

std::string Plan::add_workspace(const std::string& hint, DType type, const Shape& shape) {
  element_count(shape);
  const bool taken = std::ranges::count(arguments, hint, &Argument::name) > 0;
  arguments.push_back(
      argument_for(taken ? fmt::format("{}_{}", hint, arguments.size()) : hint, type, shape, false));
  return arguments.back().name;
}

Plan make_plan(const Problem& problem, const Chip& chip) { return Planner(problem, chip).make(); }

}  // namespace cubesim
