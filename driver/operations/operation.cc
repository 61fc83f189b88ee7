#include "driver/operations/operation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "driver/operations/time_trial.h"

namespace cubesim {
namespace {

// PyPTO reads a scale this small as none at all.
constexpr double kPyptoLeastScale = 1e-6;

std::string flag_for(std::string tensor) {
  std::ranges::replace(tensor, '_', '-');
  return "--" + tensor;
}

Step activation_of(const MatmulRequest& request) {
  if (!request.activation)
    return {.kind = Step::kActivate, .function = request.relu ? Activation::kRelu : Activation::kNone};
  if (request.relu && request.activation->step.function != Activation::kRelu)
    fail("--relu and --activation {} contradict each other; give one", request.activation->spelling);
  return request.activation->step;
}

Shape stored_shape(Shape batch, int64_t rows, int64_t cols, bool transposed) {
  if (transposed) std::swap(rows, cols);
  batch.insert(batch.end(), {rows, cols});
  return batch;
}

int64_t required_extent(const char* flag, const std::optional<int64_t>& extent) {
  if (!extent) fail("--{} is missing; give --m, --n and --k, or --a and --b", flag);
  return *extent;
}

bool is_narrow(DType type) { return bits_of(type) <= 8; }

// Floats of 16 bits stay so, and all else becomes f32.
DType kept_type(DType type) { return type == DType::kF16 || type == DType::kBf16 ? type : DType::kF32; }

class CallBuilder {
 public:
  CallBuilder(const MatmulRequest& request, const Setup& setup) : request_(request), chip_(setup.chip) {
    call_.saturate = setup.saturate;
  }

  Operation build() {
    call_.groups = request_.groups;
    call_.batch_inner = request_.batch_inner;
    add_operands();
    add_types();
    add_epilogue();
    add_given_scales();
    if (const auto& valid = request_.valid) call_.valid = {(*valid)[0], (*valid)[1], (*valid)[2]};
    call_.sparse_a = request_.sparse == MatmulSide::kA;
    call_.sparse_b = request_.sparse == MatmulSide::kB;
    call_.hf32 = request_.hf32;
    call_.out_nz = request_.out_format == GmFormat::kNz;
    // The scales' own shapes follow from the operands', so those are checked first.
    if (request_.mx || request_.quantise) enforce(Stage::kCall, {.chip = chip_, .call = &call_});
    operation_.quantise_a = request_.mx && !request_.operands.a_scale && is_wide("a");
    operation_.quantise_b = request_.mx && !request_.operands.b_scale && is_wide("b");
    if (quantises()) add_chosen_scales();
    call_.a_scale = scales(MatmulSide::kA, request_.operands.a_scale, request_.transpose_a_scale);
    call_.b_scale = scales(MatmulSide::kB, request_.operands.b_scale, request_.transpose_b_scale);
    enforce(Stage::kCall, {.chip = chip_, .library = request_.library, .call = &call_});
    operation_.problem = make_problem(call_);
    operation_.call = call_;
    operation_.quant_offset = call_.quant_offset;
    operation_.library = request_.library;
    return std::move(operation_);
  }

 private:
  const Source& source(const std::string& tensor) const { return operation_.sources.at(tensor); }

  std::optional<ArraySpec> add_source(const std::string& tensor, const std::optional<OperandName>& operand,
                                      DType fallback) {
    if (!operand) return std::nullopt;
    const Source added = located(flag_for(tensor), [&] { return Source(*operand); });
    operation_.sources.emplace(tensor, added);
    return ArraySpec{added.shape(), added.type().value_or(fallback)};
  }

  void generate_operands() {
    if (request_.operands.a || request_.operands.b)
      fail("give both --a and --b, or all of --m, --n and --k, and do not mix the two");
    const Shape& groups = request_.groups;
    const bool m_from_groups = !request_.m && !groups.empty();
    const int64_t m =
        m_from_groups ? std::reduce(groups.begin(), groups.end()) : required_extent("m", request_.m);
    const int64_t n = required_extent("n", request_.n);
    const int64_t k = required_extent("k", request_.k);
    const Shape batch = request_.batch.value_or(Shape());
    const Shape a = request_.batch_inner ? Shape{m, element_count(batch), k}
                                         : stored_shape(batch, m, k, request_.transpose_a);
    const Shape b =
        stored_shape(groups.empty() ? batch : Shape{std::ssize(groups)}, k, n, request_.transpose_b);
    // Counting refuses a shape that is too large.
    element_count(a);
    element_count(b);
    operation_.sources.emplace("a", a);
    operation_.sources.emplace("b", b);
  }

  void add_operands() {
    const bool sized = request_.m || request_.n || request_.k || request_.batch;
    const bool named = !sized && add_source("a", request_.operands.a, DType::kF16) &&
                       add_source("b", request_.operands.b, DType::kF16);
    if (!named) generate_operands();
    call_.a = {.shape = source("a").shape(),
               .transposed = request_.transpose_a,
               .nz = request_.a_format == GmFormat::kNz};
    call_.b = {.shape = source("b").shape(),
               .transposed = request_.transpose_b,
               .nz = request_.b_format == GmFormat::kNz};
  }

  std::optional<DType> stated_type(const std::string& tensor, std::optional<DType> own_type) const {
    if (own_type) return own_type;
    if (const auto shared_type = request_.type.get()) return shared_type;
    if (source(tensor).untyped())
      fail("{} does not name its type, as NumPy has none for it; give it with --{}-dtype or --dtype",
           source(tensor).name(), tensor);
    return request_.mx && is_wide(tensor) ? DType::kE4m3 : source(tensor).type();
  }

  bool is_wide(const std::string& tensor) const {
    const auto type = source(tensor).type();
    return type && bits_of(*type) > 8 && !is_integer(*type) && !is_complex(*type);
  }

  void add_types() {
    const auto a = stated_type("a", request_.a_type);
    const auto b = stated_type("b", request_.b_type);
    const DType fallback = request_.mx || request_.operands.a_scale ? DType::kE4m3 : DType::kF16;
    const bool may_widen = request_.weight_scales || quantises();
    call_.a.type = a.value_or(may_widen ? fallback : b.value_or(fallback));
    call_.b.type = b.value_or(call_.a.type);
    const DType multiplied = may_widen || call_.widens() ? call_.a.type : call_.b.type;
    call_.sum = real_part(request_.sum_type.value_or(widest_sum(chip_, call_.a.type, multiplied)));
    call_.scales_first = quantises() && is_narrow(call_.a.type);
    call_.out_type = request_.out_type.value_or(default_result_type());
  }

  // Whether scales are chosen by absolute maximum. MX has its own way.
  bool quantises() const { return request_.quantise && !request_.mx; }

  DType default_result_type() const {
    if (call_.scales_first && is_wide("a")) return kept_type(*source("a").type());
    if ((call_.scales_first || request_.token_scales) && is_integer(call_.a.type)) return DType::kF16;
    return usual_result_type(call_.a.type);
  }

  void add_given_scales() {
    call_.token_scales = add_source("token_scales", request_.token_scales, DType::kF32);
    call_.weight_scales = add_source("weight_scales", request_.weight_scales, call_.a.type);
    call_.weight_zeros = add_source("weight_zeros", request_.weight_zeros, DType::kS8);
    call_.group_size = request_.group_size;
    for (const char* tensor : {"token_scales", "weight_scales", "weight_zeros"}) {
      if (operation_.sources.contains(tensor) && source(tensor).untyped())
        fail("{} does not name its type; save {} as f32", source(tensor).name(), flag_for(tensor));
    }
    if (call_.weight_scales) call_.weight_scales->type = kept_type(call_.weight_scales->type);
    if (auto& zeros = call_.weight_zeros; zeros && zeros->type != DType::kS8 && zeros->type != DType::kU8)
      zeros->type = kept_type(zeros->type);
    if (call_.group_size && !call_.weight_scales && !quantises())
      fail("--group-size is for --weight-scales, or for --quantise without --mx; give one, or drop it");
    if (!call_.quant_scales || (!call_.token_scales && !call_.scales_first)) return;
    const Source& scales = source("quant_scales");
    if (scales.untyped() || (scales.type() && is_integer(*scales.type()) && bits_of(*scales.type()) == 64))
      fail("{} holds quant words, but beside token scales --quant-scales are f32 values; give those",
           scales.name());
  }

  // An operand that is narrow already keeps the scales that it was given.
  bool needs_quantising(const std::string& tensor, DType type, const char* given_scales) const {
    if (!is_narrow(type)) return false;
    if (given_scales == nullptr) return is_wide(tensor) || !source(tensor).has_data();
    if (is_wide(tensor))
      fail("--quantise chooses the scales of {}; drop {}", source(tensor).name(), given_scales);
    return false;
  }

  void add_chosen_scales() {
    const char* b_scales = call_.weight_scales ? "--weight-scales" : nullptr;
    if (call_.scales_first && call_.quant_scales) b_scales = "--quant-scales";
    operation_.quantise_a =
        needs_quantising("a", call_.a.type, call_.token_scales ? "--token-scales" : nullptr);
    operation_.quantise_b = needs_quantising("b", call_.b.type, b_scales);
    if (!operation_.quantise_a && !operation_.quantise_b) {
      fail(
          "--quantise finds nothing to do, with A as {} and B as {}; give wide files, and s8, s4 or FP8 as "
          "--b-dtype or --dtype",
          name_of(call_.a.type), name_of(call_.b.type));
    }
    if (request_.operands.a_scale || request_.operands.b_scale)
      fail("--quantise chooses no MX scales; use --mx in its place");
    if (operation_.quantise_a) {
      Shape shape = call_.a.shape;
      shape.erase(shape.begin() + static_cast<int>(call_.depth_axis(MatmulSide::kA)));
      shape.push_back(1);
      call_.token_scales = ArraySpec{shape, DType::kF32};
    }
    if (operation_.quantise_b) {
      add_chosen_weight_scales();
    } else if (call_.group_size && !call_.weight_scales) {
      fail("--group-size is for weights that --quantise scales, and B is not scaled; drop it");
    }
  }

  void add_chosen_weight_scales() {
    const MatmulCall::Extents b = call_.b_extents();
    if (call_.scales_first) {
      call_.quant_scales = ArraySpec{stored_shape(b.batch, 1, b.cols, false), DType::kF32};
      if (!call_.group_size) return;
      if (!call_.widens()) {
        fail(
            "the cube sums {} x {} over all of K, so a scale cannot change along it; drop --group-size, or "
            "use "
            "a wider A",
            name_of(call_.a.type), name_of(call_.b.type));
      }
    }
    const int64_t groups = call_.group_size ? ceil_div(b.rows, *call_.group_size) : 1;
    call_.weight_scales = ArraySpec{
        stored_shape(b.batch, groups, b.cols, call_.b.transposed || call_.b.shape.size() == 1), DType::kF32};
  }

  DType default_bias_type() const {
    if (is_complex(call_.a.type)) return call_.a.type;
    return call_.scales_first ? DType::kF32 : call_.sum;
  }

  void add_bias() {
    std::optional<OperandName> bias = request_.operands.bias;
    // An operand with no axis is refused later, and has no N to give.
    if (request_.bias_of_n && !call_.b.shape.empty()) bias = {.text = std::to_string(call_.b_extents().cols)};
    call_.bias = add_source("bias", bias, default_bias_type());
    if (!call_.bias) return;
    if (const auto type = request_.bias_type.get()) {
      call_.bias->type = *type;
    } else if (source("bias").untyped()) {
      fail("{} does not name its type; give it with --bias-dtype", source("bias").name());
    }
  }

  void add_epilogue() {
    add_bias();
    call_.c = add_source("c", request_.operands.c, call_.out_type);
    if (call_.c && is_complex(call_.a.type)) call_.c->type = call_.out_type;
    call_.quant_scales = add_source("quant_scales", request_.quant_scales, DType::kU64);
    call_.quant_scale = request_.quant_scale;
    call_.quant_offset = request_.quant_offset;
    if (request_.library == Library::kPypto && std::abs(call_.quant_scale.value_or(1)) <= kPyptoLeastScale)
      call_.quant_scale.reset();
    call_.log2_scale = request_.log2_scale;
    call_.alpha = request_.alpha;
    call_.beta = request_.beta.value_or(call_.c ? 1 : 0);
    call_.activation = activation_of(request_);
  }

  std::optional<ArraySpec> scales(MatmulSide side, const std::optional<OperandName>& operand,
                                  bool transposed) {
    const bool is_a = side == MatmulSide::kA;
    if (const auto given = add_source(is_a ? "a_scale" : "b_scale", operand, DType::kE8m0)) {
      const bool stands_for_e8m0 = bits_of(given->type) > 8 || given->type == DType::kU8;
      return ArraySpec{given->shape, stands_for_e8m0 ? DType::kE8m0 : given->type, transposed};
    }
    if (!request_.mx) return std::nullopt;
    const bool quantised = is_a ? operation_.quantise_a : operation_.quantise_b;
    const bool shared_by_batch = !quantised && request_.library == Library::kPypto;
    const MatmulCall::Extents extents = is_a ? call_.a_extents() : call_.b_extents();
    Shape shape = shared_by_batch ? Shape() : extents.batch;
    std::ranges::copy(call_.paired_scale_shape(side, transposed), std::back_inserter(shape));
    return ArraySpec{shape, DType::kE8m0, transposed};
  }

  const MatmulRequest& request_;
  const Chip& chip_;
  MatmulCall call_;
  Operation operation_;
};

void bind_operand(Operation& operation, const std::string& name, const std::optional<OperandName>& operand) {
  if (!operand) return;
  const Source source(*operand);
  const auto tensor = std::ranges::find(operation.problem.tensors, name, &TensorSpec::name);
  if (tensor == operation.problem.tensors.end())
    fail("this operation has no operand '{}'; drop {}", name, flag_for(name));
  const Shape& wanted = tensor->logical_shape();
  if (source.shape() != wanted)
    fail("{} is {}, and this operation takes {}; pass the operands of this very operation", flag_for(name),
         shape_text(source.shape()), shape_text(wanted));
  operation.sources.emplace(name, source);
}

}  // namespace

Operation matmul_operation(const MatmulRequest& request, const Setup& setup) {
  return CallBuilder(request, setup).build();
}

Operation bind_operands(Problem problem, const OperandRequest& operands, const Setup& setup) {
  for (Gemm& gemm : problem.gemms) {
    gemm.conversion.saturate = setup.saturate;
    if (gemm.conversion.stochastic_seed) gemm.conversion.stochastic_seed = setup.seed;
  }
  Operation operation{std::move(problem)};
  bind_operand(operation, "a", operands.a);
  bind_operand(operation, "b", operands.b);
  bind_operand(operation, "c", operands.c);
  bind_operand(operation, "bias", operands.bias);
  bind_operand(operation, "a_scale", operands.a_scale);
  bind_operand(operation, "b_scale", operands.b_scale);
  return operation;
}

Target target_of(const Operation& operation, const Setup& setup, const LoweringRequest& request) {
  return {.chip = setup.chip,
          .cores = setup.cores,
          .l1_share = request.l1_share,
          .request = request.schedule,
          .library = operation.library,
          .call = operation.call ? &*operation.call : nullptr,
          .time = [&setup](const Program& program, const Chip& chip) {
            return time_trial(program, chip, setup);
          }};
}

std::optional<Schedule> common_schedule(const Lowered& lowered) {
  if (lowered.products.empty()) return std::nullopt;
  const Schedule& first = lowered.products[0].schedule;
  for (const Scheduled& product : lowered.products) {
    if (product.schedule != first) return std::nullopt;
  }
  return first;
}

}  // namespace cubesim
