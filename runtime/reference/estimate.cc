#include "runtime/reference/estimate.h"

#include <algorithm>
#include <bit>

#include "base/invariant.h"
#include "isa/numbers/quant_word.h"

namespace cubesim {
namespace {

// Narrower floats are no rounding of the same product, but another product.
bool is_wide_float(DType type) { return !is_integer(type) && bits_of(type) >= 16; }

std::optional<DType> coarsest_float(const std::set<DType>& types) {
  std::optional<DType> coarsest;
  for (const DType type : types) {
    if (is_wide_float(type) && (!coarsest || info(type).mantissa_bits < info(*coarsest).mantissa_bits))
      coarsest = type;
  }
  return coarsest;
}

}  // namespace

std::optional<DType> narrowed_type(const Gemm& product, const Arithmetic& arithmetic) {
  const auto type = coarsest_float(arithmetic.multiplied);
  const auto is_narrowed = [&](DType stored) {
    const int precision = is_integer(stored) ? bits_of(stored) - 1 : info(stored).mantissa_bits;
    return !arithmetic.multiplied.contains(stored) && precision > info(*type).mantissa_bits;
  };
  return type && (is_narrowed(product.a.type) || is_narrowed(product.b.type)) ? type : std::nullopt;
}

DType sum_type(const Gemm& product, const Arithmetic& arithmetic) {
  const bool integers = is_integer(product.a.type) && is_integer(product.b.type);
  if (integers && arithmetic.sums.contains(DType::kS32)) return DType::kS32;
  if (const auto seen = coarsest_float(arithmetic.sums)) return *seen;
  if (integers) return DType::kS32;
  return product.a.type == DType::kF64 ? DType::kF64 : DType::kF32;
}

namespace reference {
namespace {

// The cube takes at least this much of K at a time.
constexpr double kTermsInAStep = 16;
// Every type that is allowed for holds the whole numbers up to this.
constexpr double kLargestSafeWhole = 256;

// Each rounding is at most one unit of the largest partial result, and their signs are as good as random. So
// their sum has a deviation of at most sqrt(count) / 3 units, and this is six of those.
double units_of(double roundings) { return std::min(roundings, 2 * std::sqrt(roundings)); }

// Terms in a random order make a Brownian bridge, which passes x with probability
// exp(-2 x (x - |sum|) / squares). This is the x at which that is exp(-24).
double likely_peak(double sum, double squares) {
  return std::abs(sum) / 2 + std::sqrt(sum * sum / 4 + 12 * squares);
}

bool is_whole(double value) { return value == std::floor(value); }

// The largest power of two that `value` is a multiple of.
double quantum_of(double value) {
  if (value == 0) return HUGE_VAL;
  if (!std::isfinite(value)) return 0;
  int exponent = 0;
  const auto mantissa = static_cast<uint64_t>(std::abs(std::frexp(value, &exponent)) * 0x1p53);
  return std::ldexp(1.0, exponent - 53 + std::countr_zero(mantissa));
}

struct Precision {
  double roundoff, least_gap;
};

// From a table, as it is asked for every element.
const Precision& precision_of(DType type) {
  static const auto table = [] {
    std::array<Precision, kDTypes.size()> entries{};
    for (const DType wide : {DType::kF64, DType::kF32, DType::kF16, DType::kBf16})
      entries[static_cast<size_t>(wide)] = {.roundoff = unit_roundoff(wide),
                                            .least_gap = spacing_at(wide, 0)};
    return entries;
  }();
  return table[static_cast<size_t>(type)];
}

// The error that so many units of rounding to `type` add: none if the type holds every partial result.
double rounding_error(DType type, double units, const Estimate& x) {
  if (is_integer(type)) {
    if (x.quantum >= 1) return 0;
    type = DType::kF32;  // which is what scales an integer
  }
  const auto& [roundoff, least_gap] = precision_of(type);
  if (x.peak == 0 || (x.quantum >= least_gap && x.peak * roundoff <= x.quantum)) return 0;
  return units * std::max(x.peak * roundoff, least_gap);
}

bool holds_whole_numbers(const Tensor& tensor, double largest) {
  if (is_integer(tensor.type()) && largest_value(tensor.type()) < largest) return true;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (const double value = tensor.value(i); !is_whole(value) || std::abs(value) > largest) return false;
  }
  return true;
}

Estimate exactly(double value) {
  return {.value = value, .peak = std::abs(value), .quantum = quantum_of(value)};
}

}  // namespace

ProductModel::ProductModel(const Gemm& product, std::span<const Tensor* const> tensors,
                           const Arithmetic& arithmetic)
    : stored_(product), tensors_(tensors), summation_{.hf32_mantissa_bits = arithmetic.hf32_mantissa_bits} {
  stored_.sum = sum_type(product, arithmetic);
  as_run_ = stored_;
  if (const auto type = narrowed_type(product, arithmetic)) {
    as_run_.a.type = as_run_.b.type = *type;
    operand_roundoff_ = unit_roundoff(*type);
  }
  if (arithmetic.hf32 != Hf32::kOff && (as_run_.a.type == DType::kF32 || as_run_.b.type == DType::kF32)) {
    as_run_.hf32 = arithmetic.hf32;
    operand_roundoff_ +=
        std::ldexp(arithmetic.hf32 == Hf32::kTruncate ? 1 : 0.5, -arithmetic.hf32_mantissa_bits);
  }
  const double largest = operand_roundoff_ > 0 ? kLargestSafeWhole : HUGE_VAL;
  whole_ = holds_whole_numbers(*tensors[product.a.view.tensor], largest) &&
           holds_whole_numbers(*tensors[product.b.view.tensor], largest);
}

double ProductModel::step_of(double squares) const {
  if (stored_.k == 0) return HUGE_VAL;
  // When K is short, a step is most of the result, and a tolerance must stay well below that too.
  return std::sqrt(squares * std::min(kTermsInAStep / static_cast<double>(stored_.k), 1.0 / 64));
}

Estimate ProductModel::bounded(const Sums& sums, double units) const {
  Estimate x{.value = sums.sum,
             .peak = sums.peak,
             .quantum = whole_ ? 1.0 : 0.0,
             .step = step_of(sums.squares),
             .terms = stored_.k};
  // With f64 sums, the reference's own error is as large as the kernel's.
  x.error = rounding_error(sum(), sum() == DType::kF64 ? 2 * units : units, x);
  if (!whole_) x.error += 2 * operand_roundoff_ * x.peak;
  return x;
}

Estimate ProductModel::in_any_order(double sum, double squares) const {
  return bounded({.sum = sum, .squares = squares, .peak = likely_peak(sum, squares)},
                 units_of(static_cast<double>(stored_.k)));
}

ProductModel::Sums ProductModel::sums_at(int64_t batch, int64_t row, int64_t col) const {
  static thread_local Block a;
  static thread_local Block b;
  const Operands from = operands(batch);
  from.read(true, row, 1, 0, stored_.k, a);
  from.read(false, col, 1, 0, stored_.k, b);
  Sums sums;
  double lowest = 0;
  double highest = 0;
  for (int64_t k = 0; k < stored_.k; ++k) {
    const double term = a.values[k] * b.values[k];
    sums.sum += term;
    sums.squares += term * term;
    lowest = std::min(lowest, sums.sum);
    highest = std::max(highest, sums.sum);
  }
  sums.peak = std::max(highest - lowest, likely_peak(sums.sum, sums.squares));
  return sums;
}

Estimate ProductModel::term_by_term(int64_t batch, int64_t row, int64_t col) const {
  const Sums sums = sums_at(batch, row, col);
  const auto terms = static_cast<double>(stored_.k);
  const Estimate usual = bounded(sums, units_of(terms));
  // Equal terms round the same way every time. If one order shows that, no order is held to the root of K.
  const double drift = std::abs(defined_sum({as_run_, tensors_, summation_, batch}, row, col) - sums.sum);
  return drift > usual.error / 4 ? bounded(sums, terms) : usual;
}

Estimate ProductModel::in_ascending_order(int64_t batch, int64_t row, int64_t col,
                                          const Estimate& start) const {
  Estimate x =
      exactly(defined_sum({as_run_, tensors_, summation_, batch}, row, col, round_to(sum(), start.value)));
  x.error = start.error;
  x.step = std::min(start.step, step_of(sums_at(batch, row, col).squares));
  return x;
}

FormulaModel::FormulaModel(const FormulaCheck& check) : check_(check) {
  std::set<DType> sums;
  for (const Gemm& product : check.formula.products)
    sums.insert(products_.emplace_back(product, check.before, check.arithmetic).sum());
  working_type_ = coarsest_float(sums).value_or(sums.empty() ? DType::kF64 : DType::kS32);
}

Estimate FormulaModel::added(const Estimate& x, const Estimate& y) const {
  Estimate sum{.value = x.value + y.value,
               .peak = x.peak + y.peak,
               .quantum = std::min(x.quantum, y.quantum),
               .step = std::min(x.step, y.step),
               .terms = x.terms + y.terms};
  sum.error =
      x.error + y.error + rounding_error(working_type_, units_of(static_cast<double>(sum.terms + 1)), sum);
  return sum;
}

Estimate FormulaModel::scaled(Estimate x, double factor) const {
  if (factor == 0) return {.quantum = HUGE_VAL, .step = x.step < HUGE_VAL ? 0 : x.step};
  const double size = std::abs(factor);
  const double factor_quantum = quantum_of(factor);
  x.error *= size;
  if (check_.arithmetic.scales_by_word)
    x.error += std::abs(x.value * (factor - QuantWord(static_cast<float>(factor), 0, false).scale()));
  x.value *= factor;
  x.peak *= size;
  x.step *= size;
  x.quantum *= factor_quantum;
  if (factor_quantum != size) x.terms = 0;  // only a power of two can scale a sum as it goes
  // One rounding is the factor's own.
  x.error += rounding_error(is_integer(working_type_) ? DType::kF32 : working_type_, 2, x);
  return x;
}

Estimate FormulaModel::evaluate(const Term& term, int64_t position, const ProductSource& source,
                                Addend addend) const {
  const auto part = [&](size_t index) { return evaluate(term.parts[index], position, source, addend); };
  switch (term.kind) {
    case Term::kNumber: return exactly(term.number);
    case Term::kElements:
      return exactly(check_.before[term.elements.tensor]->value(term.elements.index(position)));
    case Term::kProduct: return source(term.product, {});
    case Term::kScale: return scaled(part(0), term.number);
    case Term::kSum:
      if (addend == Addend::kFirst && term.parts[1].kind == Term::kProduct)
        return source(term.parts[1].product, part(0));
      if (addend == Addend::kFirst && term.parts[0].kind == Term::kProduct)
        return source(term.parts[0].product, part(1));
      return added(part(0), part(1));
    case Term::kRelu: {
      Estimate x = part(0);
      x.terms = 0;
      if (x.value < 0) {
        x.value = 0;
        if (x.step < HUGE_VAL) x.step = 0;
      }
      return x;
    }
  }
  broken_invariant("every kind of term is evaluated");
}

Estimate FormulaModel::at(int64_t position, const ProductSource& source, Addend addend) const {
  Estimate x = evaluate(check_.formula.root, position, source, addend);
  for (const auto& [type, count] : check_.arithmetic.roundings) {
    if (is_wide_float(type)) x.error += rounding_error(type, units_of(count), x);
  }
  return x;
}

}  // namespace reference
}  // namespace cubesim
