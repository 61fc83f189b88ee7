// The steps of a matmul's epilogue that stand for several of the chip's instructions. Each works in f64 and
// rounds once, to its destination's type.
#include "isa/arithmetic/activate.h"
#include "isa/arithmetic/values.h"
#include "isa/ops/lane_settings.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using enum CostClass;

OpDef epilogue_op(std::string name, void (*execute)(const Op&, const Memories&)) {
  OpDef def = vector_op(std::move(name), Flow::kElementwise, {ub_source(Role::kA)});
  add_settings(def, {&Attr::kP, &Attr::kQ});
  def.check_form = nullptr;
  def.shape = clip_elementwise;
  def.check_shape = lanes_fit;
  def.execute = execute;
  return def;
}

void execute_activation(const Op& op, const Memories& memories) {
  static thread_local std::vector<double> values;
  read_values(memories, op.a(), op.out().rows, op.out().cols, values);
  const auto function = op.word<Activation>(Attr::kFunction);
  const double p = op.real(Attr::kP);
  const double q = op.real(Attr::kQ);
  for (double& value : values) value = activate(function, value, p, q);
  write_values(memories, op.out(), values);
}

// The chip's instructions that would work the function out.
std::vector<CostClass> steps_of(Activation function) {
  switch (function) {
    case Activation::kNone:
    case Activation::kRelu:
    case Activation::kAbs:
    case Activation::kLeakyRelu: return {kOneSource};
    case Activation::kClamp: return {kOneSource, kOneSource};
    case Activation::kDrelu: return {kOneSource, kSelection};
    case Activation::kClippedRelu: return {kOneSource, kSelection, kOneSource};
    case Activation::kExp: return {kExponential};
    // A numerator over 1 + exp(k x).
    case Activation::kSigmoid:
    case Activation::kSilu:
    case Activation::kSwish: return {kOneSource, kExponential, kOneSource, kDivision};
    case Activation::kTanh: return {kOneSource, kExponential, kOneSource, kDivision, kOneSource};
    // The same, of a cubic.
    case Activation::kGelu:
    case Activation::kGeluScaling:
      return {kTwoSources, kOneSource, kOneSource, kTwoSources, kExponential, kOneSource, kDivision};
    case Activation::kDgelu: break;
  }
  return {kTwoSources, kOneSource, kOneSource,  kTwoSources, kExponential,
          kOneSource,  kDivision,  kTwoSources, kTwoSources, kTwoSources};
}

OpDef activation() {
  OpDef def = epilogue_op("vactivate", execute_activation);
  def.attrs.insert(def.attrs.begin(), {.attr = &Attr::kFunction, .required = true});
  def.cost = [](const Op& op, const CoreSpec& core) {
    return elementwise_cost(op, core, steps_of(op.word<Activation>(Attr::kFunction)));
  };
  return def;
}

// Multiplies each pair of columns, as a complex number, by p + iq.
void execute_complex_product(const Op& op, const Memories& memories) {
  static thread_local std::vector<double> values;
  read_values(memories, op.a(), op.out().rows, op.out().cols, values);
  const double p = op.real(Attr::kP);
  const double q = op.real(Attr::kQ);
  const bool conjugate = op.on(Attr::kConjugate);
  for (size_t i = 0; i < values.size(); i += 2) {
    const double re = values[i];
    const double im = conjugate ? -values[i + 1] : values[i + 1];
    values[i] = re * p - im * q;
    values[i + 1] = re * q + im * p;
  }
  write_values(memories, op.out(), values);
}

OpDef complex_product() {
  OpDef def = epilogue_op("vcmul", execute_complex_product);
  def.attrs.insert(def.attrs.begin(), {&Attr::kConjugate});
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    if (!lanes_fit(op, diagnostics)) return false;
    return op.out().cols % 2 == 0 ||
           diagnostics.reject(FindingKind::kShape, "complex numbers take an even number of columns");
  };
  def.cost = [](const Op& op, const CoreSpec& core) {
    return elementwise_cost(op, core, std::array{kOneSource, kTwoSources});
  };
  return def;
}

}  // namespace

std::vector<OpDef> activation_ops() { return {activation(), complex_product()}; }

}  // namespace cubesim
