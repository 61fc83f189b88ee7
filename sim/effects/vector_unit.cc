// Each vector instruction works in f64 and rounds once, to its destination's type.
#include <algorithm>
#include <cmath>

#include "isa/numbers/activation.h"
#include "isa/numbers/convert.h"
#include "sim/effects/effects.h"

namespace cubesim {
namespace {

double gelu(double x) { return 0.5 * x * (1 + std::tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x))); }

double gelu_slope(double x) {
  const double cube = x * x * x;
  const double u = 0.0356774 * cube + 0.797885 * x;
  return 0.5 * std::tanh(u) + (0.0535161 * cube + 0.398942 * x) / (std::cosh(u) * std::cosh(u)) + 0.5;
}

double activate(Activation function, double x, double p, double q) {
  switch (function) {
    case Activation::kNone: return x;
    case Activation::kRelu: return x < 0 ? 0 : x;
    case Activation::kAbs: return std::fabs(x);
    case Activation::kExp: return std::exp(x);
    case Activation::kSigmoid: return 1 / (1 + std::exp(-x));
    case Activation::kLeakyRelu: return x > 0 ? x : p * x;
    case Activation::kClippedRelu: return std::min(x <= p ? 0 : x, q);
    case Activation::kClamp: return std::max(std::min(x, q), p);
    case Activation::kTanh: return q * std::tanh(p * x);
    case Activation::kGelu: return gelu(x);
    case Activation::kGeluScaling: return p * gelu(x);
    case Activation::kSilu: return x / (1 + std::exp(-x));
    case Activation::kSwish: return x / (1 + std::exp(-p * x));
    case Activation::kDgelu: return gelu_slope(x);
    case Activation::kDrelu: return x > 0 ? 1 : 0;
  }
  return x;
}

// Along the destination's axes of extent 1, in ascending order. A sum rounds at each step.
void reduce(const Op& op, const Memories& memories, std::vector<double>& source,
            std::vector<double>& totals) {
  const Tile& out = op.out();
  const Tile& in = op.a();
  read_values(memories, in, in.rows, in.cols, source);
  totals.assign(out.rows * out.cols, 0);
  if (op.accumulates()) read_values(memories, out, out.rows, out.cols, totals);
  for (int64_t row = 0; row < in.rows; ++row) {
    for (int64_t col = 0; col < in.cols; ++col) {
      double& total = totals[(out.rows == 1 ? 0 : row) * out.cols + (out.cols == 1 ? 0 : col)];
      const double value = source[row * in.cols + col];
      total =
          op.opcode == Opcode::kVsum ? round_to(out.type, total + value) : std::fmax(total, std::fabs(value));
    }
  }
}

}  // namespace

void execute_vector(const Op& op, const Memories& memories) {
  static thread_local std::vector<double> values;
  static thread_local std::vector<double> others;
  const Tile& out = op.out();
  if (op.opcode == Opcode::kVsum || op.opcode == Opcode::kVamax) {
    reduce(op, memories, others, values);
    return write_values(memories, out, values);
  }
  read_values(memories, op.a(), out.rows, out.cols, values);
  if (op.opcode == Opcode::kVactivate) {
    for (double& value : values) value = activate(Activation(op.attrs[Attr::kFunction]), value, op.p, op.q);
  } else if (op.opcode == Opcode::kVcmul) {
    for (size_t i = 0; i < values.size(); i += 2) {
      const double re = values[i];
      const double im = op.on(Attr::kConjugate) ? -values[i + 1] : values[i + 1];
      values[i] = re * op.p - im * op.q;
      values[i + 1] = re * op.q + im * op.p;
    }
  } else {
    op.b() ? read_values(memories, op.b(), out.rows, out.cols, others) : others.assign(values.size(), op.p);
    if (op.opcode == Opcode::kVadd) {
      std::ranges::transform(values, others, values.begin(), std::plus());
    } else {
      std::ranges::transform(values, others, values.begin(), std::multiplies());
    }
  }
  write_values(memories, out, values);
}

}  // namespace cubesim
