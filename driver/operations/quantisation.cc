#include "driver/operations/quantisation.h"

#include <algorithm>
#include <cmath>

#include "driver/tensors/absolute_maximum.h"
#include "driver/tensors/data.h"
#include "driver/tensors/losses.h"
#include "runtime/reference/deviation.h"

namespace cubesim {
namespace {

size_t index_of(const Problem& problem, std::string_view name) {
  return std::ranges::find(problem.tensors, name, &TensorSpec::name) - problem.tensors.begin();
}

Tensor& blank(const Problem& problem, size_t index, OperandData& data) {
  data.tensors[index] = std::make_shared<Tensor>(problem.tensors[index].type, problem.tensors[index].shape);
  return *data.tensors[index];
}

TensorPtr& wide_of(OperandData& data, MatmulSide side) {
  return side == MatmulSide::kA ? data.wide_a : data.wide_b;
}

void set_operand_error(OperandData& data, MatmulSide side, double error) {
  if (side == MatmulSide::kA) {
    data.quantisation.set_a_relative_rms_error(error);
  } else {
    data.quantisation.set_b_relative_rms_error(error);
  }
}

// The epilogue's scales that undo an operand's quantisation.
const char* line_scales_of(MatmulSide side) {
  return side == MatmulSide::kA ? "token_scales" : "quant_scales";
}

double to_mx(const Problem& problem, MatmulSide side, const Tensor& wide, Tensor& codes, OperandData& data) {
  Tensor& scales = blank(problem, problem.gemms[0].input(side).scales.tensor, data);
  double error = 0;
  for (const Gemm& gemm : problem.gemms)
    error = std::max(error, quantise_mx(gemm, side, wide, codes, scales));
  return error;
}

double by_absolute_maximum(const Operation& operation, MatmulSide side, const Tensor& wide, Tensor& codes,
                           OperandData& data) {
  const Problem& problem = operation.problem;
  const MatmulCall& call = *operation.call;
  const auto scales = [&](const char* name) -> Tensor& {
    return blank(problem, index_of(problem, name), data);
  };
  const size_t axis = call.depth_axis(side);
  Grouping grouping{axis, std::max<int64_t>(wide.shape()[axis], 1), problem.gemms[0].k};
  if (side == MatmulSide::kA || !call.weight_scales)
    return quantise_groups(wide, grouping, codes, scales(line_scales_of(side)));
  grouping.group = call.group_size.value_or(grouping.group);
  if (!call.scales_first) return quantise_groups(wide, grouping, codes, scales("weight_scales"));
  return quantise_in_two_levels(wide, grouping, codes, scales("weight_scales"), scales(line_scales_of(side)));
}

// Nothing if every value is as it was. Pairs that are not both finite add no error.
std::optional<double> rounding_error(const Tensor& given, const Tensor& rounded) {
  bool changed = false;
  double error = 0;
  double signal = 0;
  for (int64_t i = 0; i < given.count(); ++i) {
    const double was = given.value(i);
    const double is = rounded.value(i);
    changed |= was != is && !(std::isnan(was) && std::isnan(is));
    if (!std::isfinite(was) || !std::isfinite(is)) continue;
    error += (is - was) * (is - was);
    signal += was * was;
  }
  if (!changed) return std::nullopt;
  return signal > 0 ? std::sqrt(error / signal) : 0;
}

// Finds an operand whose file was rounded as it was loaded.
void recall_rounded(const Operation& operation, MatmulSide side, OperandData& data) {
  const int index = operation.problem.gemms[0].input(side).view.tensor;
  const TensorSpec& spec = operation.problem.tensors[index];
  const Source& source = operation.sources.at(spec.name);
  const DType type = source.type().value_or(spec.type);
  const bool holds_codes = type == DType::kU8 && is_small_float(spec.type);
  if (wide_of(data, side) || type == spec.type || holds_codes) return;
  Notes told_already;
  const TensorPtr given = source.load(type, Overflow::kPropagate, told_already);
  if (const auto error = rounding_error(*given, *data.tensors[index])) {
    wide_of(data, side) = given;
    set_operand_error(data, side, *error);
  }
}

bool rounds_on_the_way(const Problem& problem) {
  const Gemm& gemm = problem.gemms[0];
  const auto is_narrower = [&](DType type) {
    return !is_integer(type) && !is_integer(gemm.a.type) &&
           info(type).mantissa_bits < info(gemm.a.type).mantissa_bits;
  };
  return gemm.hf32 != Hf32::kOff || is_narrower(gemm.sum) || is_narrower(problem.type_of(gemm.out));
}

// The operation on its operands as they were given, with nothing rounded.
struct Lossless {
  Problem problem;
  std::vector<TensorPtr> tensors;
};

Lossless without_losses(const Operation& operation, OperandData& data) {
  Lossless lossless{operation.problem, data.tensors};
  for (Gemm& gemm : lossless.problem.gemms) {
    gemm.hf32 = Hf32::kOff;
    if (!gemm.scaled()) gemm.compute = DType::kF64;
  }
  for (const MatmulSide side : {MatmulSide::kA, MatmulSide::kB}) {
    const bool is_a = side == MatmulSide::kA;
    const TensorPtr& wide = wide_of(data, side);
    if (!wide) continue;
    const bool quantised = is_a ? operation.quantise_a : operation.quantise_b;
    const auto line_scales = static_cast<int>(index_of(lossless.problem, line_scales_of(side)));
    for (Gemm& gemm : lossless.problem.gemms) {
      Input& input = is_a ? gemm.a : gemm.b;
      lossless.tensors[input.view.tensor] = wide;
      if (!input.widening || !input.widening->scales) input.type = wide->type();
      if (!quantised) continue;
      input = {input.view, wide->type()};
      if (operation.call->scales_first)
        std::erase_if(gemm.steps, [&](const Step& step) { return step.view.tensor == line_scales; });
    }
  }
  return lossless;
}

}  // namespace

void quantise(const Operation& operation, MatmulSide side, const Setup& setup, OperandData& data) {
  const Problem& problem = operation.problem;
  const Input& input = problem.gemms[0].input(side);
  const TensorSpec& spec = problem.tensors[input.view.tensor];
  const Source& source = operation.sources.at(spec.name);
  if (spec.use == TensorSpec::kDense && !source.has_data())
    fail("--quantise cannot make up a sparse operand; give '{}' as a file that is pruned already", spec.name);
  const TensorPtr wide = source.has_data()
                             ? source.load(*source.type(), Overflow::kPropagate, data.notes)
                             : std::make_shared<Tensor>(
                                   generate({spec.name, DType::kF16, spec.shape}, setup.seed, setup.threads));
  Tensor& codes = blank(problem, input.view.tensor, data);
  const double error = input.scales ? to_mx(problem, side, *wide, codes, data)
                                    : by_absolute_maximum(operation, side, *wide, codes, data);
  wide_of(data, side) = wide;
  set_operand_error(data, side, error);
  data.notes.push_back(fmt::format("{} was quantised from {} to {}{}, with a relative RMS error of {:.3g}",
                                   side == MatmulSide::kA ? "A" : "B", name_of(wide->type()),
                                   input.scales ? "MX " : "", name_of(spec.type), error));
  if (count_non_finite(*wide) > 0) {
    data.notes.back() +=
        ". A block with a NaN or an infinity gets a NaN scale, so each result that uses it is NaN, and no "
        "error counts it";
  }
}

void measure_losses(const Operation& operation, const Setup& setup, OperandData& data) {
  if (!operation.call || is_complex(operation.call->a.type)) return;
  for (const MatmulSide side : {MatmulSide::kA, MatmulSide::kB}) recall_rounded(operation, side, data);
  if (!data.wide_a && !data.wide_b && !rounds_on_the_way(operation.problem)) return;
  const Lossless lossless = without_losses(operation, data);
  std::vector<const Tensor*> tensors;
  tensors.reserve(lossless.tensors.size());
  for (const TensorPtr& tensor : lossless.tensors) tensors.push_back(tensor.get());
  const Deviation deviation = measure_deviation(lossless.problem, tensors, setup.threads);
  const Gemm& gemm = lossless.problem.gemms[0];
  data.quantisation.set_max_abs_error(deviation.max_abs);
  data.quantisation.set_output_relative_rms(deviation.relative_rms);
  data.quantisation.set_input_non_finite(count_non_finite(*tensors[gemm.a.view.tensor]) +
                                         count_non_finite(*tensors[gemm.b.view.tensor]));
  data.quantisation.set_output_non_finite(deviation.non_finite);
  if (operation.quantise_a || operation.quantise_b)
    data.notes.push_back(fmt::format("quantising changes the result by at most {:.3g}", deviation.max_abs));
}

}  // namespace cubesim
