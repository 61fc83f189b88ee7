// Gives each tensor of an operation its data.
#include <algorithm>
#include <cmath>

#include "driver/operations/operation.h"
#include "driver/operations/quantisation.h"
#include "driver/tensors/data.h"

namespace cubesim {
namespace {

const Source* file_for(const Operation& operation, const std::string& tensor) {
  const auto found = operation.sources.find(tensor);
  return found != operation.sources.end() && found->second.has_data() ? &found->second : nullptr;
}

// Words from a file stand as they are; plain scales, and generated ones, get the offset and the sign.
TensorPtr quant_words(const Operation& operation, const TensorSpec& spec, const Setup& setup, Notes& notes) {
  const Source* source = file_for(operation, spec.name);
  const DType out = operation.problem.type_of(operation.problem.gemms[0].out);
  const bool given_words =
      source != nullptr && source->type() && is_integer(*source->type()) && bits_of(*source->type()) == 64;
  const Tensor generated = source == nullptr ? generate(spec, setup.seed, 1) : Tensor();
  const TensorPtr given =
      source == nullptr ? nullptr
                        : source->load(given_words ? DType::kU64 : DType::kF32, Overflow::kPropagate, notes);
  auto words = std::make_shared<Tensor>(DType::kU64, spec.shape);
  int64_t ignored_shifts = 0;
  for (int64_t i = 0; i < words->count(); ++i) {
    const auto word_for = [&](float scale) {
      return QuantWord(scale, operation.quant_offset, out == DType::kS8);
    };
    const auto ith_word = [&] {
      if (!given) return word_for(QuantWord(generated.code(i)).scale());
      return given_words ? QuantWord(given->code(i)) : word_for(static_cast<float>(given->value(i)));
    };
    const QuantWord word = ith_word();
    if (word.scale() != 0 && !std::isnormal(word.scale()))
      fail("{}: scale {} is {}, which a quant word cannot hold; give normal f32 values", source->name(), i,
           word.scale());
    if ((out == DType::kS8 || out == DType::kU8) && word.is_signed() != (out == DType::kS8)) {
      fail("{}: bit 46 of word {} asks for {}, but the result is {}; {} that bit", source->name(), i,
           word.is_signed() ? "s8" : "u8", name_of(out), word.is_signed() ? "clear" : "set");
    }
    const bool ignored = word.shift() != 0 && !setup.chip.quant_shift;
    ignored_shifts += ignored ? 1 : 0;
    words->set_code(i, (ignored ? word.without_shift() : word).bits());
  }
  if (ignored_shifts > 0) {
    notes.push_back(fmt::format("{}: {} of the quant words ask for a shift (bits 32 to 36), which {} ignores",
                                source->name(), ignored_shifts, setup.chip.name));
  }
  if (given_words && operation.quant_offset != 0)
    fail("quant words carry their own offsets; drop --quant-offset");
  return words;
}

TensorPtr initial_data(const Operation& operation, const TensorSpec& spec, const Setup& setup, Notes& notes) {
  if (spec.use == TensorSpec::kOutput || spec.use == TensorSpec::kCompressed)
    return std::make_shared<Tensor>(spec.type, spec.shape);
  if (spec.type == DType::kU64) return quant_words(operation, spec, setup, notes);
  const Source* source = file_for(operation, spec.name);
  if (source == nullptr) return std::make_shared<Tensor>(generate(spec, setup.seed, setup.threads));
  TensorPtr tensor = source->load(spec.type, Overflow::kPropagate, notes);
  return spec.axis_order.empty() ? tensor : std::make_shared<Tensor>(permuted(*tensor, spec.axis_order));
}

// Beside the user's own data, a tensor that they did not ask to have made up is more likely forgotten than
// meant.
void note_generated(const Operation& operation, OperandData& data) {
  if (std::ranges::none_of(operation.sources, [](const auto& entry) { return entry.second.has_data(); }))
    return;
  const Problem& problem = operation.problem;
  std::vector<bool> accounted_for(problem.tensors.size());
  for (const Gemm& gemm : problem.gemms) {
    for (const Input* input : {&gemm.a, &gemm.b}) {
      // The scales of a generated operand are part of it.
      if (input->scales && file_for(operation, problem.tensors[input->view.tensor].name) == nullptr)
        accounted_for[input->scales.tensor] = true;
    }
  }
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const TensorSpec& spec = problem.tensors[i];
    const bool is_read = spec.use == TensorSpec::kInput || spec.use == TensorSpec::kDense;
    if (!is_read || accounted_for[i] || data.tensors[i] || !spec.values.empty() ||
        operation.sources.contains(spec.name))
      continue;
    data.notes.push_back(
        fmt::format("'{}' was given no data, so its values are generated from the seed, and the result is "
                    "not that of your tensors alone",
                    spec.name));
  }
}

}  // namespace

OperandData prepare_operands(const Operation& operation, const Setup& setup) {
  const Problem& problem = operation.problem;
  OperandData data{std::vector<TensorPtr>(problem.tensors.size())};
  if (setup.values && operation.quantise_a) quantise(operation, MatmulSide::kA, setup, data);
  if (setup.values && operation.quantise_b) quantise(operation, MatmulSide::kB, setup, data);
  if (setup.values) note_generated(operation, data);
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const TensorSpec& spec = problem.tensors[i];
    const bool holds_addresses = spec.type == DType::kS64 && !spec.values.empty();
    if (!data.tensors[i] && (setup.values || holds_addresses))
      data.tensors[i] = initial_data(operation, spec, setup, data.notes);
  }
  for (const Gemm& gemm : problem.gemms) {
    const MatmulSide side = gemm.a.kept ? MatmulSide::kA : MatmulSide::kB;
    const Input& input = gemm.input(side);
    if (!input.kept || !setup.values) continue;
    const Source* source = file_for(operation, problem.tensors[input.view.tensor].name);
    located(source != nullptr ? source->name() : "", [&] {
      compress_sparse(gemm, side, *data.tensors[input.view.tensor],
                      input.view.table >= 0 ? data.tensors[input.view.table].get() : nullptr,
                      *data.tensors[input.kept.tensor], *data.tensors[input.indices.tensor],
                      source == nullptr);
    });
  }
  return data;
}

}  // namespace cubesim
