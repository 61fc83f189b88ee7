#include "driver/expect/expectations.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/expect/exact_operands.h"
#include "driver/expect/formula_of.h"

namespace cubesim {
namespace {

TensorPtr copy_of(const Tensor& tensor) {
  auto copy = std::make_shared<Tensor>(tensor.type(), tensor.shape());
  std::copy_n(tensor.data(), tensor.size().count(), copy->data());
  return copy;
}

std::optional<StatedTolerance> stated_tolerance(const RunRequest& request) {
  if (request.expected.empty()) return std::nullopt;
  const std::optional<double>& relative = request.rtol.get();
  const std::optional<double>& absolute = request.atol.get();
  if (!relative && !absolute) return std::nullopt;
  if (relative.value_or(0) < 0) fail("--rtol is negative; give a tolerance of 0 or more");
  if (absolute.value_or(0) < 0) fail("--atol is negative; give a tolerance of 0 or more");
  return StatedTolerance{.relative = relative.value_or(0), .absolute = absolute.value_or(0)};
}

// What the kernel does that loses more than its types promise.
std::vector<std::string> losses_in(const Formula& formula, const Arithmetic& arithmetic) {
  std::set<std::string> losses;
  for (const Gemm& product : formula.products) {
    if (const auto type = narrowed_type(product, arithmetic))
      losses.insert(fmt::format("operands narrowed to {}", name_of(*type)));
    if (arithmetic.hf32 != Hf32::kOff) losses.insert("HF32 products");
  }
  for (const auto& [type, count] : arithmetic.roundings) {
    if (type == DType::kF16 || type == DType::kBf16)
      losses.insert(fmt::format("{} rounding(s) to {} before the last", count, name_of(type)));
  }
  return {losses.begin(), losses.end()};
}

}  // namespace

Expectations::Expectations(const Program& program, const BoundProgram& bound, const RunRequest& request,
                           const Setup& setup)
    : program_(program),
      bound_(bound),
      setup_(setup),
      uses_(bound.uses),
      tolerance_(stated_tolerance(request)),
      watcher_(setup.chip.hf32_mantissa_bits, setup.saturate) {
  const BoundShapes shapes{.program = program, .shapes = bound.shapes};
  for (const OperandAssignment& expected : request.expected) {
    const ExpectationText text(expected.name, expected.value.text);
    if (names_data(expected.value)) {
      files_.emplace_back(text, expected.value, shapes);
    } else {
      formulas_.push_back({.text = std::string(text.text()), .formula = formula_of(text, shapes)});
      operands_.merge(operands_of(formulas_.back().formula));
    }
  }
}

std::vector<Listener*> Expectations::prepare(const Tensors& tensors) {
  if (formulas_.empty()) return {};
  before_ = tensors;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (uses_[i].written) before_[i] = bound_.sources[i] || reads(i) ? copy_of(*tensors[i]) : nullptr;
  }
  return {&watcher_};
}

bool Expectations::has_generated_products(const Formula& formula) const {
  return !formula.products.empty() && std::ranges::all_of(formula.products, [&](const Gemm& product) {
    return is_generated(product.a.view.tensor) && is_generated(product.b.view.tensor);
  });
}

Arithmetic Expectations::arithmetic_of(const Formula& formula) const {
  return watcher_.behind(formula.result, program_.arguments[formula.result.tensor].type);
}

FormulaVerdict Expectations::compare(const Formula& formula, const Tensors& before, const Tensors& after,
                                     bool may_sample) const {
  std::vector<const Tensor*> operands;
  operands.reserve(before.size());
  for (const TensorPtr& tensor : before) operands.push_back(tensor.get());
  return check_formula({.formula = formula,
                        .before = operands,
                        .result = *after[formula.result.tensor],
                        .result_name = program_.arguments[formula.result.tensor].name,
                        .arithmetic = arithmetic_of(formula),
                        .tolerance = tolerance_,
                        .may_sample = may_sample,
                        .effort = {.seed = setup_.seed, .threads = setup_.threads}});
}

std::optional<FormulaVerdict> Expectations::compare_on_exact_operands(const Formula& formula,
                                                                      const Rerun& rerun) const {
  const double density = exact_density(formula, arithmetic_of(formula));
  Tensors before = before_;
  for (const size_t i : operands_of(formula)) {
    if (!is_generated(i)) continue;
    before[i] = std::make_shared<Tensor>(
        exact_operand(program_.arguments[i].type, bound_.shapes[i], density, random_bits(setup_.seed, i)));
  }
  Tensors after = before;
  for (size_t i = 0; i < after.size(); ++i) {
    if (!uses_[i].written) continue;
    after[i] = before[i] ? copy_of(*before[i])
                         : std::make_shared<Tensor>(program_.arguments[i].type, bound_.shapes[i]);
  }
  if (!rerun(after)) return std::nullopt;
  return compare(formula, before, after, true);
}

// Operands that are ours to choose allow a better test than samples: one of every element, in any order.
FormulaVerdict Expectations::decide(const ExpectedFormula& expected, const Tensors& tensors,
                                    const Rerun& rerun, Notes& notes) const {
  const Formula& formula = expected.formula;
  const bool may_rerun = has_generated_products(formula);
  FormulaVerdict answer = compare(formula, before_, tensors, !may_rerun);
  if (!may_rerun || answer.doubt != Doubt::kTooMuchRounding) return answer;
  std::optional<FormulaVerdict> exact = compare_on_exact_operands(formula, rerun);
  if (!exact || exact->doubt != Doubt::kNone) return compare(formula, before_, tensors, true);
  constexpr std::string_view kHow = "in a second run on operands of -1, 0 and 1, whose sums are exact";
  if (exact->verdict.mismatches > 0) {
    exact->verdict.first_mismatch += fmt::format(", {}", kHow);
    return *exact;
  }
  notes.push_back(
      fmt::format("rounding could hide a dropped step, so {} was also checked {}", expected.text, kHow));
  answer.doubt = Doubt::kNone;
  return answer;
}

std::string Expectations::explain_doubt(const ExpectedFormula& expected, const FormulaVerdict& answer) const {
  std::vector<std::string> given;
  for (const size_t i : operands_of(expected.formula)) {
    if (has_data(i)) given.push_back(program_.arguments[i].name);
  }
  const std::string generate =
      given.empty() ? ""
                    : fmt::format("leave out the data of {}, so that cubesim generates it; or ", join(given));
  if (answer.doubt == Doubt::kNothingToSee) {
    return fmt::format(
        "{} cannot tell right from wrong: no expected value shows the work, as each is zero, out of range or "
        "already in "
        "place. To decide it, {}use operands and factors that give other values",
        expected.text, generate);
  }
  return fmt::format(
      "{} cannot tell right from wrong: this kernel's rounding may move a value by about {:.2g}, where the "
      "values are about "
      "{:.2g}, which could hide a dropped step, and no exact sum bears it out. To decide it, {}state the "
      "error that "
      "you accept with --rtol and --atol",
      expected.text, answer.mean_tolerance, answer.mean_size, generate);
}

Verdict Expectations::check(const Tensors& tensors, const Rerun& rerun, Notes& notes) const {
  Verdict verdict;
  for (const ExpectedFile& file : files_)
    verdict.merge(file.compare(*tensors[file.argument()], tolerance_.value_or(StatedTolerance()), notes));
  for (const ExpectedFormula& expected : formulas_) {
    FormulaVerdict answer = decide(expected, tensors, rerun, notes);
    if (answer.doubt != Doubt::kNone) answer.verdict.inconclusive = explain_doubt(expected, answer);
    verdict.merge(answer.verdict);
    if (answer.doubt != Doubt::kNone || answer.verdict.mismatches > 0) continue;
    const std::vector<std::string> losses = losses_in(expected.formula, arithmetic_of(expected.formula));
    if (!tolerance_ && !losses.empty())
      notes.push_back(
          fmt::format("the tolerance for {} allows for {}", expected.text, join(losses, " and ")));
    if (tolerance_ && answer.mean_size > 0 && answer.mean_tolerance > answer.mean_size / 2) {
      notes.push_back(
          fmt::format("--rtol and --atol allow {} an error of about {:.2g}, where the values are about "
                      "{:.2g}, so it is barely checked",
                      expected.text, answer.mean_tolerance, answer.mean_size));
    }
  }
  return verdict;
}

}  // namespace cubesim
