#include "isa/arithmetic/activate.h"

#include <algorithm>
#include <cmath>

namespace cubesim {
namespace {

double gelu(double x) { return 0.5 * x * (1 + std::tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x))); }

double gelu_slope(double x) {
  const double cube = x * x * x;
  const double u = 0.0356774 * cube + 0.797885 * x;
  return 0.5 * std::tanh(u) + (0.0535161 * cube + 0.398942 * x) / (std::cosh(u) * std::cosh(u)) + 0.5;
}

}  // namespace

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

}  // namespace cubesim
