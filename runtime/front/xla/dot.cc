#include "runtime/front/xla/dot.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "runtime/front/unit_scale.h"
#include "runtime/problem/building.h"

namespace cubesim {
namespace {

DType type_of(const XlaArray& array) {
  const std::string name = lower(array.type);
  if (name.starts_with("complex<f")) return name.ends_with("64>") ? DType::kC128 : DType::kC64;
  // XLA's f8e4m3 has infinities; ours is its f8e4m3fn.
  const auto type = name == "f8e4m3" ? std::nullopt : find_dtype(name);
  if (!type || (is_integer(*type) && *type != DType::kS32 && *type != DType::kS8 && *type != DType::kS4)) {
    throw Refusal(fmt::format(
        "UNSUPPORTED: no chip has the type {}; convert the operands to a type that docs/operations.md lists",
        array.type));
  }
  return *type;
}

constexpr std::string_view kTf32 = "tf32_tf32_f32";

bool has_f32_operands(const Dot& dot) { return dot.lhs.type == "f32" && dot.rhs.type == "f32"; }

// The type that the dot's algorithm rounds f32 operands to, if it is one product of 16-bit floats.
std::optional<DType> narrowed_type(const Dot& dot) {
  if (!has_f32_operands(dot)) return std::nullopt;
  if (dot.algorithm == "bf16_bf16_f32") return DType::kBf16;
  if (dot.algorithm == "f16_f16_f32") return DType::kF16;
  return std::nullopt;
}

bool algorithm_is_followed(const Dot& dot) {
  const std::string usual =
      lower(dot.lhs.type + "_" + dot.rhs.type) + (dot.lhs.type == "f64" ? "_f64" : "_f32");
  return dot.algorithm.empty() || dot.algorithm == usual || narrowed_type(dot) ||
         (dot.algorithm == kTf32 && has_f32_operands(dot));
}

Shape free_dimensions(const XlaArray& array, const Shape& batch, const Shape& contracting) {
  Shape free(array.shape.size());
  std::iota(free.begin(), free.end(), 0);
  for (const Shape* listed : {&batch, &contracting}) {
    for (const int64_t dimension : *listed) {
      if (std::erase(free, dimension) == 0)
        fail(
            "INVALID: dimension {} is named twice, or is not one of a {} operand's; fix the dimension "
            "numbers",
            dimension, shape_text(array.shape));
    }
  }
  return free;
}

Shape extents(const XlaArray& array, const Shape& dimensions) {
  Shape sizes;
  for (const int64_t dimension : dimensions) sizes.push_back(array.shape[dimension]);
  return sizes;
}

class Translator {
 public:
  Translator(const Dot& dot, const Chip& chip)
      : dot_(dot),
        chip_(chip),
        lhs_free_(free_dimensions(dot.lhs, dot.lhs_batch, dot.lhs_contracting)),
        rhs_free_(free_dimensions(dot.rhs, dot.rhs_batch, dot.rhs_contracting)) {}

  Problem translate() {
    const Shape result = dot_shape(dot_);
    if (result != dot_.result.shape)
      fail("MISMATCH: the result is declared {}, but the operands give {}; fix its shape",
           shape_text(dot_.result.shape), shape_text(result));
    gemm_.batch = extents(dot_.lhs, dot_.lhs_batch);
    gemm_.m = element_count(extents(dot_.lhs, lhs_free_));
    gemm_.n = element_count(extents(dot_.rhs, rhs_free_));
    gemm_.k = element_count(extents(dot_.lhs, dot_.lhs_contracting));
    gemm_.a = {left("a", dot_.lhs), type_of(dot_.lhs)};
    gemm_.b = {right("b", dot_.rhs), type_of(dot_.rhs)};
    gemm_.out = like_result("out", dot_.result, TensorSpec::kOutput);
    promote();
    follow_algorithm();
    gemm_.sum = widest_sum(chip_, gemm_.a.type, gemm_.b.type);
    if (dot_.lhs_scale) add_block_scales();
    add_epilogue();
    add_unit_scale_if_needed(gemm_, problem_.type_of(gemm_.out), chip_);
    gemm_.compute = compute_type(problem_, gemm_);
    if (gemm_.out.column_major) swap_operands(gemm_);
    problem_.gemms.push_back(std::move(gemm_));
    return std::move(problem_);
  }

 private:
  View add(const std::string& name, const XlaArray& array, const Shape& batch, const Shape& rows,
           const Shape& cols, TensorSpec::Use use = TensorSpec::kInput) {
    const size_t rank = array.shape.size();
    std::vector<size_t> natural(rank);
    std::iota(natural.begin(), natural.end(), 0);
    const std::vector<size_t> order =
        array.minor_to_major.empty()
            ? natural
            : std::vector<size_t>(array.minor_to_major.rbegin(), array.minor_to_major.rend());
    if (!std::ranges::is_permutation(order, natural))
      fail("INVALID: the layout of a {} array does not list each of its dimensions once; fix it",
           shape_text(array.shape));
    TensorSpec spec{.name = name,
                    .type = type_of(array),
                    .use = use,
                    .axis_order = order == natural ? std::vector<size_t>() : order};
    for (const size_t axis : order) spec.shape.push_back(array.shape[axis]);
    element_count(spec.shape);
    const Shape stored = row_major_strides(spec.shape);
    const auto axes = [&](const Shape& dimensions) {
      Axes list;
      for (const int64_t dimension : dimensions)
        list.push_back({array.shape[dimension], stored[std::ranges::find(order, dimension) - order.begin()]});
      return list;
    };
    Shape strides;
    for (const Axis& axis : axes(batch)) strides.push_back(axis.extent == 1 ? 0 : axis.stride);
    return make_view(problem_.add(std::move(spec)), strides, axes(rows), axes(cols));
  }

  View left(const std::string& name, const XlaArray& array) {
    return add(name, array, dot_.lhs_batch, lhs_free_, dot_.lhs_contracting);
  }
  View right(const std::string& name, const XlaArray& array) {
    return add(name, array, dot_.rhs_batch, dot_.rhs_contracting, rhs_free_);
  }

  View like_result(const std::string& name, const XlaArray& array, TensorSpec::Use use) {
    if (array.shape != dot_.result.shape)
      fail("MISMATCH: '{}' is {} and the result is {}; make them equal", name, shape_text(array.shape),
           shape_text(dot_.result.shape));
    int64_t next = 0;
    const auto take = [&](size_t count) {
      Shape dimensions(count);
      for (int64_t& dimension : dimensions) dimension = next++;
      return dimensions;
    };
    const Shape batch = take(gemm_.batch.size());
    const Shape rows = take(lhs_free_.size());
    return add(name, array, batch, rows, take(rhs_free_.size()), use);
  }

  // XLA converts operands of different types to a common one.
  void promote() {
    DType& a = gemm_.a.type;
    DType& b = gemm_.b.type;
    if (a == b || (is_small_float(a) && is_small_float(b))) return;
    const auto rank = [](DType type) { return std::pair(!is_integer(type), bits_of(type)); };
    a = b = rank(a) == rank(b) ? DType::kF32
                               : std::max(a, b, [&](DType x, DType y) { return rank(x) < rank(y); });
  }

  void follow_algorithm() {
    if (dot_.algorithm == kTf32 && gemm_.a.type == DType::kF32) gemm_.hf32 = Hf32::kNearestEven;
    if (const auto type = narrowed_type(dot_)) gemm_.a.type = gemm_.b.type = *type;
  }

  void add_block_scales() {
    for (const auto& [array, scale, contracting] :
         {std::tie(dot_.lhs, *dot_.lhs_scale, dot_.lhs_contracting),
          std::tie(dot_.rhs, *dot_.rhs_scale, dot_.rhs_contracting)}) {
      Shape wanted = array.shape;
      if (contracting.size() == 1) wanted[contracting[0]] = ceil_div(gemm_.k, kMxBlock);
      if (contracting.size() != 1 || scale.shape != wanted || type_of(scale) != DType::kE8m0) {
        throw Refusal(
            fmt::format("UNSUPPORTED: the scales are {} {}; MX takes one f8e8m0fnu for each 32 of a single "
                        "contracting dimension, here {}",
                        scale.type, shape_text(scale.shape), shape_text(wanted)));
      }
    }
    gemm_.a.scales = left("a_scale", *dot_.lhs_scale);
    gemm_.b.scales = right("b_scale", *dot_.rhs_scale);
  }

  View scalar(const std::string& name, TensorSpec::Use use = TensorSpec::kInput) {
    return scalar_view(problem_.add({name, DType::kF32, {}, use}), gemm_);
  }

  // The bias runs along the result's innermost axis.
  View bias() {
    const bool along_m = gemm_.out.column_major;
    if (element_count(dot_.bias->shape) != (along_m ? gemm_.m : gemm_.n))
      fail("MISMATCH: the bias is {}; it needs {} values", shape_text(dot_.bias->shape),
           along_m ? gemm_.m : gemm_.n);
    return make_view(problem_.add({"bias", type_of(*dot_.bias), dot_.bias->shape}), Shape(gemm_.batch.size()),
                     {{gemm_.m, along_m ? 1 : 0}}, {{gemm_.n, along_m ? 0 : 1}});
  }

  void add_epilogue() {
    std::vector<Step>& steps = gemm_.steps;
    if (dot_.alpha != 1.0) steps.push_back({.kind = Step::kScale, .constant = dot_.alpha});
    if (dot_.has_input_scales)
      steps.insert(steps.end(),
                   {{Step::kMultiply, scalar("a_factor")}, {Step::kMultiply, scalar("b_factor")}});
    if (dot_.c)
      steps.push_back({Step::kAdd, like_result("c", *dot_.c, TensorSpec::kInput),
                       dot_.has_c_scale ? scalar("c_factor") : View(), dot_.beta});
    if (dot_.bias) steps.push_back({Step::kAdd, bias()});
    if (dot_.aux) steps.push_back({Step::kSave, like_result("aux", *dot_.aux, TensorSpec::kOutput)});
    if (dot_.activation != Activation::kNone)
      steps.push_back({.kind = Step::kActivate, .function = dot_.activation});
    if (dot_.amax) steps.push_back({Step::kAmax, scalar("amax", TensorSpec::kOutput)});
    if (dot_.has_d_scale) steps.push_back({Step::kMultiply, scalar("d_factor")});
    if (steps.empty() || steps.back().function != Activation::kRelu) return;
    steps.pop_back();  // the fixpipe can do a last ReLU
    gemm_.conversion.relu = true;
  }

  const Dot& dot_;
  const Chip& chip_;
  Shape lhs_free_, rhs_free_;
  Problem problem_;
  Gemm gemm_;
};

}  // namespace

Shape dot_shape(const Dot& dot) {
  const Shape lhs_free = free_dimensions(dot.lhs, dot.lhs_batch, dot.lhs_contracting);
  const Shape rhs_free = free_dimensions(dot.rhs, dot.rhs_batch, dot.rhs_contracting);
  for (const auto& [what, left, right] :
       {std::tuple("batch", extents(dot.lhs, dot.lhs_batch), extents(dot.rhs, dot.rhs_batch)),
        {"contracting", extents(dot.lhs, dot.lhs_contracting), extents(dot.rhs, dot.rhs_contracting)}}) {
    if (left != right)
      fail("MISMATCH: the {} dimensions are {} on the left and {} on the right; make them equal", what,
           shape_text(left), shape_text(right));
  }
  Shape shape = extents(dot.lhs, dot.lhs_batch);
  std::ranges::copy(extents(dot.lhs, lhs_free), std::back_inserter(shape));
  std::ranges::copy(extents(dot.rhs, rhs_free), std::back_inserter(shape));
  return shape;
}

Problem dot_problem(const Dot& dot, const Chip& chip) { return Translator(dot, chip).translate(); }

std::vector<std::string> dot_notes(const Dot& dot) {
  std::vector<std::string> notes;
  if (!algorithm_is_followed(dot)) {
    notes.push_back(
        fmt::format("the algorithm {} is not followed: this dot is one product in its operands' type, with "
                    "the widest sums",
                    dot.algorithm));
  }
  if (dot.unused_operands > 0) {
    notes.push_back(
        fmt::format("{} operand(s) of this call are left out: its beta and epilogue have no use for them",
                    dot.unused_operands));
  }
  if (const auto result = find_dtype(dot.result.type); result && is_integer(*result) && bits_of(*result) <= 8)
    notes.push_back(fmt::format("an {} result saturates here, where XLA's wraps around", name_of(*result)));
  return notes;
}

}  // namespace cubesim
