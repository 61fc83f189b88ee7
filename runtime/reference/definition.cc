#include "runtime/reference/definition.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"

namespace cubesim::reference {
namespace {

constexpr int64_t kBlock = 32;

double chain(const Operands& operands, const double* a, const double* b, int64_t count, double sum) {
  const DType type = operands.gemm.sum;
  const double scale = std::ldexp(1.0, operands.gemm.exponent);
  for (int64_t k = 0; k < count; ++k) {
    if (type == DType::kF32) {
      sum = std::fma(static_cast<float>(a[k] * scale), static_cast<float>(b[k]), static_cast<float>(sum));
    } else if (type == DType::kS32) {
      sum = std::clamp(sum + a[k] * b[k], -0x1p31, 0x1p31 - 1);
    } else {
      sum = round_to(type, std::fma(a[k] * scale, b[k], sum));
    }
  }
  return sum;
}

double mx_chain(const Operands& operands, const Block& a, const Block& b, int64_t row, int64_t col,
                int64_t first_k, float sum) {
  for (int64_t start = 0; start < round_up(a.depth, 2 * kBlock); start += kBlock) {
    float partial = 0;
    for (int64_t k = start; k < std::min(start + kBlock, a.depth); ++k)
      partial = std::fma(static_cast<float>(a.values[k]), static_cast<float>(b.values[k]), partial);
    const int64_t group = (first_k + start) / kBlock;
    const double scale = decode(DType::kE8m0, operands.scale_code(true, row, group)) *
                         decode(DType::kE8m0, operands.scale_code(false, col, group));
    sum += static_cast<float>(std::ldexp(partial * scale, operands.gemm.exponent));
  }
  return sum;
}

double logistic_product(double factor, double x) { return factor / (1 + std::exp(-x)); }

double function_value(const Step& step, double x) {
  using enum Activation;
  switch (step.function) {
    case kRelu: return x < 0 ? 0 : x;
    case kAbs: return std::abs(x);
    case kExp: return std::exp(x);
    case kSigmoid: return logistic_product(1, x);
    case kSilu: return logistic_product(x, x);
    case kSwish: return logistic_product(x, step.p * x);
    case kLeakyRelu: return x > 0 ? x : x * step.p;
    case kClippedRelu: return x <= step.p ? std::min(0.0, step.q) : std::min(x, step.q);
    case kClamp: return std::isnan(x) ? x : std::max(step.p, std::min(x, step.q));
    case kTanh: return std::tanh(x * step.p) * step.q;
    case kGelu:
    case kGeluScaling:
      return (step.function == kGelu ? 1 : step.p) *
             (0.5 * x * (1 + std::tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x))));
    case kDgelu: {
      const double u = 0.0356774 * (x * x * x) + 0.797885 * x;
      return 0.5 * std::tanh(u) + (0.0535161 * (x * x * x) + 0.398942 * x) / std::pow(std::cosh(u), 2) + 0.5;
    }
    case kDrelu: return x > 0 ? 1 : 0;
    default: return x;
  }
}

// A bound on the slope. At a jump it is too small, which only sends that element to the exact chain.
double steepest(const Step& step, const Bounded& x) {
  if (step.function == Activation::kExp) return std::exp(x.value + x.error);
  return 1.2 * std::max({1.0, std::abs(step.p), std::abs(step.p * step.q)});
}

class Epilogue {
 public:
  Epilogue(const Operands& operands, int64_t row, int64_t col, bool exact)
      : operands_(operands), gemm_(operands.gemm), row_(row), col_(col), exact_(exact) {}

  void run(Element r, const Outputs& outputs) const {
    if (!gemm_.steps.empty()) r = {rounded(r[0]), rounded(r[1])};
    for (const Step& step : gemm_.steps) {
      switch (step.kind) {
        case Step::kScale: r = scaled(r, step.constant); break;
        case Step::kMultiply: r[0] = times(r[0], at(step.view)[0]); break;
        case Step::kAdd: r = plus(r, term(step)); break;
        case Step::kActivate: r[0] = activated(step, r[0]); break;
        case Step::kGradient: r[0] = times(r[0], activated(step, at(step.view)[0])); break;
        case Step::kGate: r = plus({times(r[0], at(step.view)[0])}, at(step.view)); break;
        case Step::kSave:
        case Step::kAmax: outputs(&step, r); break;
      }
    }
    r[0] = converted(r[0]);
    outputs(nullptr, r);
  }

 private:
  Element at(const View& view) const {
    return {{{operands_.value(view, row_, col_)},
             {operands_.parts == 2 ? operands_.value(view, row_, col_, 1) : 0}}};
  }

  Bounded rounded(const Bounded& x) const {
    if (exact_ || is_integer(gemm_.compute)) return {round_to(gemm_.compute, x.value), x.error};
    return {x.value, x.error + (std::abs(x.value) + x.error) * unit_roundoff(gemm_.compute)};
  }

  Bounded times(const Bounded& x, const Bounded& y) const {
    return rounded({x.value * y.value,
                    exact_ ? 0 : x.error * std::abs(y.value) + y.error * (std::abs(x.value) + x.error)});
  }

  Element plus(const Element& x, const Element& y) const {
    return {rounded({x[0].value + y[0].value, x[0].error + y[0].error}),
            rounded({x[1].value + y[1].value, x[1].error + y[1].error})};
  }

  Element scaled(const Element& x, std::complex<double> by) const {
    if (operands_.parts == 1) return {times(x[0], {by.real()})};
    const double error = (x[0].error + x[1].error) * std::abs(by);
    return {rounded({x[0].value * by.real() - x[1].value * by.imag(), error}),
            rounded({x[0].value * by.imag() + x[1].value * by.real(), error})};
  }

  Element term(const Step& step) const {
    Element value = at(step.view);
    if (step.constant != 1.0 || step.factor) value = scaled(value, step.constant);
    if (step.factor) value[0] = times(value[0], at(step.factor)[0]);
    return value;
  }

  Bounded activated(const Step& step, const Bounded& x) const {
    return rounded({function_value(step, x.value), x.error == 0 ? 0 : x.error * steepest(step, x)});
  }

  Bounded quantised(Bounded x, QuantWord word, DType out) const {
    const bool whole_sums = (gemm_.steps.empty() ? gemm_.sum : gemm_.compute) == DType::kS32;
    if (word.shift() > 0 && whole_sums)
      x.value = std::clamp(std::floor(x.value / (1 << word.shift())), -32768.0, 32767.0);
    const bool cut = gemm_.conversion.relu && static_cast<float>(x.value) < 0;
    const double y = cut ? 0 : static_cast<float>(x.value) * word.scale();
    const double error =
        exact_ ? 0 : x.error * std::abs(word.scale()) + 4 * unit_roundoff(DType::kF32) * std::abs(y);
    if (out == DType::kF16) return {std::clamp(y, -65504.0, 65504.0), error};
    if (out != DType::kS8 && out != DType::kU8) return {y, error};
    const double limited = std::isnan(y) ? 0 : std::clamp(y, -256.0, 255.0);
    return {(exact_ ? std::nearbyint(limited) : limited) + word.offset(), error};
  }

  Bounded converted(Bounded x) const {
    const Conversion& conversion = gemm_.conversion;
    const DType out = operands_.tensor(gemm_.out).type();
    if (gemm_.scaled()) {
      x = quantised(
          x,
          gemm_.words
              ? QuantWord(operands_.tensor(gemm_.words).code(operands_.index(gemm_.words, row_, col_)))
              : *conversion.word,
          out);
    } else if (conversion.relu && x.value < 0) {
      x.value = 0;
    }
    if (!conversion.stochastic_seed) return x;
    if (!exact_) return {x.value, x.error + spacing_at(out, std::abs(x.value) + x.error) / 2};
    return {round_stochastically(
        out, x.value,
        random_bits(*conversion.stochastic_seed, (operands_.batch * gemm_.m + row_) * gemm_.n + col_))};
  }

  const Operands& operands_;
  const Gemm& gemm_;
  int64_t row_, col_;
  bool exact_;
};

}  // namespace

double unit_roundoff(DType type) {
  return is_integer(type) ? 0 : std::ldexp(1.0, -1 - info(type).mantissa_bits);
}

double defined_sum(const Operands& operands, int64_t row, int64_t col, double start) {
  static thread_local Block a;
  static thread_local Block b;
  const Gemm& gemm = operands.gemm;
  const int64_t depth = gemm.k * operands.parts;
  const int64_t slice = operands.summation.slice > 0 ? operands.summation.slice : depth;
  double total = gemm.bias ? round_to(gemm.sum, operands.value(gemm.bias, row, col)) : start;
  for (int64_t first = 0; first < depth; first += slice) {
    const int64_t count = std::min(slice, depth - first);
    operands.read(true, row, 1, first, count, a);
    operands.read(false, col, 1, first, count, b);
    const double from = first == 0 ? total : 0;
    const double sum = gemm.a.scales ? mx_chain(operands, a, b, row, col, first, static_cast<float>(from))
                                     : chain(operands, a.values.data(), b.values.data(), count, from);
    total = first == 0 ? sum : round_to(gemm.sum, total + sum);
  }
  return total;
}

void run_epilogue(const Operands& operands, int64_t row, int64_t col, Element sum, bool exact,
                  const Outputs& outputs) {
  Epilogue(operands, row, col, exact).run(sum, outputs);
}

}  // namespace cubesim::reference
