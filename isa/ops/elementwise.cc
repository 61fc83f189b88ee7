// Vector instructions that make each element from those at its place. Each works in f64 and rounds once, to
// its destination's type.
#include "isa/arithmetic/activate.h"
#include "isa/arithmetic/conversion.h"
#include "isa/arithmetic/values.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

template <class Function>
void execute_binary(const Op& op, const Memories& memories) {
  static thread_local std::vector<double> values;
  static thread_local std::vector<double> others;
  const Tile& out = op.out();
  read_values(memories, op.a(), out.rows, out.cols, values);
  if (op.b()) {
    read_values(memories, op.b(), out.rows, out.cols, others);
  } else {
    others.assign(values.size(), op.real(Attr::kP));
  }
  std::ranges::transform(values, others, values.begin(), Function());
  write_values(memories, out, values);
}

// `out <- a, b`, or `out <- a p=NUMBER`.
template <class Function>
OpDef binary(std::string name, CostClass cost, Function /*function*/) {
  OpDef def = vector_op(std::move(name), Flow::kElementwise, cost, execute_binary<Function>);
  def.operands.push_back(
      {.role = &Role::kB, .access = Access::kRead, .spaces = {Space::kUb}, .optional = true});
  def.attrs = {{&Attr::kP}, {&Attr::kQ}};
  return def;
}

OpDef cast() {
  OpDef def = vector_op("vcast", Flow::kElementwise, CostClass::kConversion, convert_tile);
  def.operands.push_back({.role = &Role::kWords,
                          .access = Access::kRead,
                          .spaces = {Space::kUb},
                          .types = {DType::kU64, DType::kS64},
                          .optional = true});
  def.attrs = {{&Attr::kRelu}, {&Attr::kQuant},    {&Attr::kSaturate},
               {&Attr::kSeed}, {&Attr::kPosition}, {&Attr::kPositionPitch}};
  def.shape = [](Op& op) {
    if (const Tile& words = op.tile(Role::kWords))
      op.operands[Role::kWords].tile = words.with_extents(1, op.out().cols);
  };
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

CostClass cost_class(Activation function) {
  const bool simple =
      function == Activation::kNone || function == Activation::kRelu || function == Activation::kAbs;
  return simple ? CostClass::kSimple : CostClass::kTranscendental;
}

OpDef activation() {
  OpDef def = vector_op("vactivate", Flow::kElementwise, CostClass::kSimple, execute_activation);
  def.attrs = {{.attr = &Attr::kFunction, .required = true}, {&Attr::kP}, {&Attr::kQ}};
  def.cost = [](const Op& op, const CoreSpec& core) {
    return vector_cost(op, core, cost_class(op.word<Activation>(Attr::kFunction)));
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
  OpDef def = vector_op("vcmul", Flow::kElementwise, CostClass::kComplexProduct, execute_complex_product);
  def.attrs = {{&Attr::kConjugate}, {&Attr::kP}, {&Attr::kQ}};
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    if (!extents_fit(op, diagnostics)) return false;
    return op.out().cols % 2 == 0 ||
           diagnostics.reject(FindingKind::kShape, "complex numbers take an even number of columns");
  };
  return def;
}

}  // namespace

std::vector<OpDef> elementwise_ops() {
  return {
      cast(),
      binary("vadd", CostClass::kSimple, [](double a, double b) { return a + b; }),
      binary("vmul", CostClass::kSimple, [](double a, double b) { return a * b; }),
      activation(),
      complex_product(),
  };
}

}  // namespace cubesim
