#include "runtime/front/matmul_call.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace cubesim {
namespace {

MatmulCall::Extents matrix_extents(const ArraySpec& array) {
  const Shape& shape = array.shape;
  const size_t rank = shape.size();
  return {without_last(shape, 2), shape[rank - (array.transposed ? 1 : 2)],
          shape[rank - (array.transposed ? 2 : 1)]};
}

class Maker {
 public:
  explicit Maker(const MatmulCall& call) : call_(call), a_(call.a_extents()), b_(call.b_extents()) {
    gemm_.batch = call.groups.empty() ? call.batch() : b_.batch;
    std::tie(gemm_.m, gemm_.n, gemm_.k) =
        std::tuple_cat(call.valid.value_or(std::array{a_.rows, b_.cols, a_.cols}));
    gemm_.sum = call.sum;
    gemm_.hf32 = call.hf32;
    gemm_.exponent = static_cast<int>(call.log2_scale.value_or(0));
  }

  Problem make() {
    gemm_.a = input("a", call_.a, MatmulSide::kA);
    gemm_.b = input("b", call_.b, MatmulSide::kB);
    gemm_.out = like_result(
        problem_.add({"out", call_.out_type, call_.out_shape(), TensorSpec::kOutput, call_.out_nz}));
    if (call_.a_scale) gemm_.a.scales = scales("a_scale", *call_.a_scale, MatmulSide::kA);
    if (call_.b_scale) gemm_.b.scales = scales("b_scale", *call_.b_scale, MatmulSide::kB);
    if (call_.widens()) add_widening();
    add_epilogue();
    if (call_.sparse_a || call_.sparse_b) make_sparse(problem_, gemm_, call_.sparse_a);
    if (call_.groups.empty()) {
      problem_.gemms.push_back(gemm_);
    } else {
      split_into_groups();
    }
    return std::move(problem_);
  }

 private:
  // The strides of the leading `axes` of an array, aligned with the batch at the right.
  Shape batch_strides(const Shape& shape, size_t axes) const {
    const Shape strides = row_major_strides(shape);
    Shape batch(gemm_.batch.size());
    for (size_t i = 1; i <= std::min(axes, batch.size()); ++i)
      batch[batch.size() - i] = shape[axes - i] == 1 ? 0 : strides[axes - i];
    return batch;
  }

  View inner_batches(int tensor, int64_t cols) const {
    const Shape& shape = problem_.tensors[tensor].shape;
    return {.tensor = tensor,
            .batch = {shape[1] == 1 ? 0 : shape[2]},
            .rows = {{gemm_.m, shape[1] * shape[2]}},
            .cols = {{cols, 1}}};
  }

  Input input(const char* name, const ArraySpec& array, MatmulSide side) {
    const bool is_a = side == MatmulSide::kA;
    const int tensor = problem_.add({name, array.type, array.shape, TensorSpec::kInput, array.nz});
    if (is_a && call_.batch_inner) return {inner_batches(tensor, gemm_.k), array.type};
    const bool vector = array.shape.size() == 1;
    const bool transposed = vector ? !is_a : array.transposed;
    const int64_t pitch = array.shape.back();
    return {{.tensor = tensor,
             .batch = batch_strides(array.shape, vector ? 0 : array.shape.size() - 2),
             .rows = {{is_a ? gemm_.m : gemm_.k, transposed ? 1 : pitch}},
             .cols = {{is_a ? gemm_.k : gemm_.n, transposed ? pitch : 1}},
             .column_major = transposed},
            array.type};
  }

  // A view of a tensor whose shape broadcasts to the result's.
  View like_result(int tensor) const { return like_result(tensor, problem_.tensors[tensor].shape); }

  View like_result(int tensor, Shape shape) const {
    shape.insert(shape.begin(), call_.out_shape().size() - shape.size(), 1);
    if (call_.b.shape.size() == 1) shape.push_back(1);
    if (call_.a.shape.size() == 1) shape.insert(shape.end() - 1, 1);
    const Shape strides = row_major_strides(shape);
    const size_t last = shape.size() - 1;
    const size_t row_axis = call_.batch_inner ? 0 : last - 1;
    return {
        .tensor = tensor,
        .batch = call_.batch_inner ? Shape{shape[1] == 1 ? 0 : strides[1]} : batch_strides(shape, last - 1),
        .rows = {{gemm_.m, shape[row_axis] == a_.rows ? strides[row_axis] : 0}},
        .cols = {{gemm_.n, shape[last] == b_.cols ? 1 : 0}}};
  }

  View row_vector(TensorSpec spec) {
    const Shape batch = batch_strides(spec.shape, without_last(spec.shape, 2).size());
    return {.tensor = problem_.add(std::move(spec)),
            .batch = batch,
            .rows = {{gemm_.m, 0}},
            .cols = {{gemm_.n, 1}}};
  }

  View scales(const char* name, const ArraySpec& array, MatmulSide side) {
    const bool is_a = side == MatmulSide::kA;
    const size_t rank = call_.scale_rank(side);
    const Shape& shape = array.shape;
    const Shape strides = row_major_strides(shape);
    const size_t first = shape.size() - rank;
    const size_t depth_axis = is_a != array.transposed ? first + 1 : first;
    const size_t width_axis = 2 * first + 1 - depth_axis;
    Axes depth = {{shape[depth_axis], strides[depth_axis]}};
    if (rank == 3) depth.push_back({2, 1});
    const View view{.tensor = problem_.add({name, array.type, shape}),
                    .batch = batch_strides(shape, first),
                    .rows = {{is_a ? gemm_.m : gemm_.n, strides[width_axis]}},
                    .cols = simplified(depth),
                    .column_major = rank == 2 && depth_axis == first};
    return is_a ? view : view.transposed();
  }

  View weight_groups(TensorSpec spec) {
    const auto [along_k, along_n] = call_.weight_groups();
    const bool by_column = gemm_.b.view.column_major;
    const Shape batch = batch_strides(spec.shape, without_last(spec.shape, 2).size());
    return {.tensor = problem_.add(std::move(spec)),
            .batch = batch,
            .rows = {{along_k.count, by_column ? 1 : along_n.count}},
            .cols = {{along_n.count, by_column ? along_k.count : 1}},
            .column_major = by_column};
  }

  void add_widening() {
    gemm_.b.type = gemm_.a.type;
    Widening& widening = gemm_.b.widening.emplace();
    if (!call_.weight_scales) return;
    widening.group_k = call_.weight_groups().first.size;
    widening.group_n = call_.weight_groups().second.size;
    // Generated scales bring generated weights to the size of generated activations.
    const auto generated_size = [](DType type) { return is_integer(type) ? largest_value(type) : 1; };
    widening.scales =
        weight_groups({.name = "weight_scales",
                       .type = call_.weight_scales->type,
                       .shape = call_.weight_scales->shape,
                       .magnitude = generated_size(call_.a.type) / generated_size(call_.b.type)});
    if (!call_.weight_zeros) return;
    widening.zeros = weight_groups({.name = "weight_zeros",
                                    .type = call_.weight_zeros->type,
                                    .shape = call_.weight_zeros->shape,
                                    .values = {1, -2, 0, 3, -1, 2, -3}});
  }

  // Generated scales bring a typical sum of generated operands well inside an 8-bit result's range.
  double typical_quant_scale() const {
    const double term = call_.a.type == DType::kS8 ? 5400 : 1;
    return 32 / (term * std::sqrt(static_cast<double>(gemm_.k + 1)));
  }

  void add_scale_steps() {
    std::vector<Step>& steps = gemm_.steps;
    if (call_.quant_scale && !call_.scales_first)
      steps.push_back({.kind = Step::kScale, .constant = round_to(DType::kF32, *call_.quant_scale)});
    if (call_.quant_scales) {
      steps.push_back({.kind = Step::kMultiply,
                       .view = row_vector({.name = "quant_scales",
                                           .type = DType::kF32,
                                           .shape = call_.quant_scales->shape,
                                           .magnitude = typical_quant_scale()})});
    }
    if (!call_.token_scales) return;
    const int tensor = problem_.add({.name = "token_scales",
                                     .type = DType::kF32,
                                     .shape = call_.token_scales->shape,
                                     .magnitude = steps.empty() ? typical_quant_scale() : 1});
    steps.push_back({.kind = Step::kMultiply, .view = like_result(tensor, *call_.token_shape())});
  }

  void add_epilogue() {
    std::vector<Step>& steps = gemm_.steps;
    if (call_.scales_first) add_scale_steps();
    if (call_.alpha != 1.0) steps.push_back({.kind = Step::kScale, .constant = call_.alpha});
    if (call_.c) {
      const View c = like_result(problem_.add({"c", call_.c->type, call_.c->shape}));
      if (call_.beta != 0.0) steps.push_back({.kind = Step::kAdd, .view = c, .constant = call_.beta});
    }
    if (call_.bias) {
      const View bias = row_vector({"bias", call_.bias->type, call_.bias->shape});
      if (call_.alpha == 1.0 && !is_complex(call_.a.type) && !call_.scales_first) {
        gemm_.bias = bias;
      } else {
        steps.push_back({.kind = Step::kAdd, .view = bias});
      }
    }
    // A scale may be negative, so a ReLU that comes before it cannot wait for the conversion.
    const bool scales_last = call_.token_scales && !call_.scales_first;
    gemm_.conversion = {.relu = call_.activation.function == Activation::kRelu && !scales_last,
                        .saturate = call_.saturate};
    if (call_.activation.function != Activation::kNone && !gemm_.conversion.relu)
      steps.push_back(call_.activation);
    if (scales_last) add_scale_steps();
    if (call_.quant_scale && !scales_last)
      gemm_.conversion.word.emplace(static_cast<float>(*call_.quant_scale), call_.quant_offset,
                                    call_.out_type == DType::kS8);
    const bool has_scale_steps = scales_last || call_.scales_first;
    if (call_.quant_scales && !has_scale_steps) {
      gemm_.words = row_vector({.name = "quant_scales",
                                .type = DType::kU64,
                                .shape = call_.quant_scales->shape,
                                .magnitude = typical_quant_scale()});
    }
    gemm_.compute = has_scale_steps && is_integer(gemm_.sum) ? DType::kF32 : compute_type(problem_, gemm_);
  }

  // So far the product has all of A's rows against each matrix of B. Each group keeps its rows and its
  // matrix.
  void split_into_groups() {
    int64_t first_row = 0;
    for (int64_t group = 0; group < std::ssize(call_.groups); ++group) {
      Gemm gemm = gemm_;
      gemm.batch.clear();
      gemm.m = call_.groups[group];
      const auto narrow = [&](View& view, bool along_m) {
        if (!view) return;
        view.offset += group * view.batch[0] + (along_m ? first_row * view.rows[0].stride : 0);
        view.batch.clear();
        if (along_m) view.rows[0].extent = gemm.m;
      };
      for (View* view : {&gemm.a.view, &gemm.a.scales, &gemm.bias, &gemm.words, &gemm.out})
        narrow(*view, true);
      for (View* view : {&gemm.b.view, &gemm.b.scales, &gemm.b.kept, &gemm.b.indices}) narrow(*view, false);
      if (std::optional<Widening>& widening = gemm.b.widening) {
        narrow(widening->scales, false);
        narrow(widening->zeros, false);
      }
      for (Step& step : gemm.steps) narrow(step.view, true);
      first_row += gemm.m;
      problem_.gemms.push_back(std::move(gemm));
    }
  }

  const MatmulCall& call_;
  MatmulCall::Extents a_, b_;
  Problem problem_;
  Gemm gemm_;
};

}  // namespace

Shape without_last(const Shape& shape, size_t axes) {
  return {shape.begin(), shape.end() - static_cast<int>(std::min(axes, shape.size()))};
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](int64_t own, int64_t wanted) { return own == 1 || own == wanted; });
}

MatmulCall::Extents MatmulCall::a_extents() const {
  if (batch_inner) return {{a.shape[1]}, a.shape[0], a.shape[2]};
  return a.shape.size() == 1 ? Extents{{}, 1, a.shape[0]} : matrix_extents(a);
}

MatmulCall::Extents MatmulCall::b_extents() const {
  return b.shape.size() == 1 ? Extents{{}, b.shape[0], 1} : matrix_extents(b);
}

size_t MatmulCall::depth_axis(MatmulSide side) const {
  const bool is_a = side == MatmulSide::kA;
  const ArraySpec& array = is_a ? a : b;
  const size_t rank = array.shape.size();
  return rank == 1 || is_a != array.transposed ? rank - 1 : rank - 2;
}

Shape MatmulCall::batch() const {
  Shape longer = a_extents().batch;
  Shape shorter = b_extents().batch;
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  std::transform(shorter.rbegin(), shorter.rend(), longer.rbegin(), longer.rbegin(),
                 [](int64_t x, int64_t y) { return y == 1 ? x : y; });
  return longer;
}

Shape MatmulCall::out_shape() const {
  Shape shape = groups.empty() ? batch() : Shape();
  if (a.shape.size() > 1) shape.insert(batch_inner ? shape.begin() : shape.end(), a_extents().rows);
  if (b.shape.size() > 1) shape.push_back(b_extents().cols);
  return shape;
}

Shape MatmulCall::plain_scale_shape(MatmulSide side, bool transposed) const {
  const bool is_a = side == MatmulSide::kA;
  const int64_t width = is_a ? a_extents().rows : b_extents().cols;
  const int64_t blocks = ceil_div(a_extents().cols, kMxBlock);
  return is_a != transposed ? Shape{width, blocks} : Shape{blocks, width};
}

Shape MatmulCall::paired_scale_shape(MatmulSide side, bool transposed) const {
  const bool is_a = side == MatmulSide::kA;
  Shape shape = plain_scale_shape(side, transposed);
  shape[is_a != transposed ? 1 : 0] = ceil_div(a_extents().cols, kMxGranule);
  shape.push_back(2);
  return shape;
}

size_t MatmulCall::scale_rank(MatmulSide side) const {
  const bool is_a = side == MatmulSide::kA;
  const ArraySpec& array = is_a ? *a_scale : *b_scale;
  for (const Shape& form :
       {paired_scale_shape(side, array.transposed), plain_scale_shape(side, array.transposed)}) {
    if (array.shape.size() >= form.size() && std::equal(form.rbegin(), form.rend(), array.shape.rbegin()))
      return form.size();
  }
  return 0;
}

std::optional<Shape> MatmulCall::token_shape() const {
  const Shape rows = without_last(out_shape(), b.shape.size() > 1 ? 1 : 0);
  const auto has_each_row = [&](Shape shape) {
    if (!broadcasts_to(shape, rows)) return false;
    shape.insert(shape.begin(), rows.size() - shape.size(), 1);
    return a.shape.size() == 1 || (batch_inner ? shape.front() : shape.back()) == a_extents().rows;
  };
  Shape shape = token_scales->shape;
  const bool is_column = !shape.empty() && shape.back() == 1 && has_each_row(without_last(shape, 1));
  if (is_column) shape.pop_back();
  if (!has_each_row(shape)) return std::nullopt;
  if (b.shape.size() > 1) shape.push_back(1);
  return shape;
}

bool MatmulCall::widens() const { return weight_scales || (a.type == DType::kS8 && b.type == DType::kS4); }

std::pair<MatmulCall::Cut, MatmulCall::Cut> MatmulCall::weight_groups() const {
  const auto cut = [&](int64_t extent, int64_t count) -> Cut {
    if (count == extent) return {count, 1};
    if (group_size && ceil_div(extent, *group_size) == count) return {count, *group_size};
    return {count, count > 0 && extent % count == 0 ? std::max<int64_t>(extent / count, 1) : 0};
  };
  const Shape& shape = weight_scales->shape;
  const Extents counts =
      shape.size() < 2 ? Extents{{}, 1, element_count(shape)}
                       : matrix_extents({.shape = shape, .transposed = b.transposed || b.shape.size() == 1});
  return {cut(b_extents().rows, counts.rows), cut(b_extents().cols, counts.cols)};
}

Problem make_problem(const MatmulCall& call) { return Maker(call).make(); }

}  // namespace cubesim
