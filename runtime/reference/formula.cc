#include "runtime/reference/formula.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/text.h"
#include "runtime/reference/estimate.h"
#include "runtime/reference/wide_product.h"

namespace cubesim {
namespace reference {
namespace {

constexpr int64_t kFormulaBlockSide = 512;
// No kernel's tile of the result is smaller.
constexpr int64_t kTileSide = 16;
// Past this many mismatches or unsettled elements in a block, it cannot pass, and no more are worked out
// again.
constexpr int64_t kMostFormulaRechecks = 32;
constexpr int64_t kLeastSamplesPerTile = 4;
// A small result is sampled more closely, until the samples hold this many terms.
constexpr int64_t kSampledTerms = 1 << 23;
constexpr double kChanceOfMissingAStep = 1e-4;

bool reads_arguments(const Term& term, const Formula& formula) {
  if (term.kind == Term::kProduct) return formula.products[term.product].k > 0;
  return term.kind == Term::kElements ||
         std::ranges::any_of(term.parts, [&](const Term& part) { return reads_arguments(part, formula); });
}

struct Cell {
  int64_t batch, row, col;
};

struct Tally {
  Verdict verdict;
  int64_t telling = 0;               // elements that a wrong kernel would get wrong
  int64_t too_wide = 0;              // those of them whose bound would hide a dropped step
  int64_t unsettled = 0;             // elements that may be wrong, which no sample can make up for
  double tolerances = 0, sizes = 0;  // summed over the telling ones

  void merge(const Tally& other) {
    verdict.merge(other.verdict);
    telling += other.telling;
    too_wide += other.too_wide;
    unsettled += other.unsettled;
    tolerances += other.tolerances;
    sizes += other.sizes;
  }
};

class FormulaChecker {
 public:
  explicit FormulaChecker(const FormulaCheck& check)
      : check_(check),
        formula_(check.formula),
        model_(check),
        type_(check.result.type()),
        least_(spacing_at(type_, 0)),
        largest_(largest_value(type_)),
        count_(extent_of(formula_.result.axes)),
        rows_(formula_.products.empty() ? 1 : formula_.products[0].m),
        cols_(formula_.products.empty() ? count_ : formula_.products[0].n),
        is_constant_(!reads_arguments(formula_.root, formula_)),
        // A dropped step changes a row or a column of a tile at least, and hides in each element with a
        // chance of about error / step.
        widest_ratio_(std::pow(kChanceOfMissingAStep,
                               1.0 / static_cast<double>(std::clamp<int64_t>(count_, 1, kTileSide)))) {}

  FormulaVerdict check() const {
    if (count_ == 0) return {};
    const Tally tally = over_blocks([&](const Cell& first) { return compare_block(first); });
    const auto telling = static_cast<double>(std::max<int64_t>(tally.telling, 1));
    FormulaVerdict answer{.verdict = tally.verdict,
                          .mean_tolerance = tally.tolerances / telling,
                          .mean_size = tally.sizes / telling};
    if (tally.verdict.mismatches > 0) return answer;
    if (tally.telling == 0 && tally.unsettled == 0) {
      answer.doubt = Doubt::kNothingToSee;
    } else if (tally.unsettled > 0 || (is_too_wide(tally) && !check_.may_sample)) {
      answer.doubt = Doubt::kTooMuchRounding;
    } else if (is_too_wide(tally)) {
      const Tally samples = over_blocks([&](const Cell& first) { return sample_block(first); });
      answer.verdict.samples = samples.verdict.samples;
      if (samples.unsettled > 0 || samples.telling == 0 || is_too_wide(samples))
        answer.doubt = Doubt::kTooMuchRounding;
    }
    return answer;
  }

 private:
  static bool is_too_wide(const Tally& tally) { return tally.too_wide * 10 > tally.telling; }

  Tally over_blocks(const std::function<Tally(const Cell& first)>& work) const {
    const int64_t down = ceil_div(rows_, kFormulaBlockSide);
    const int64_t across = ceil_div(cols_, kFormulaBlockSide);
    std::vector<Tally> tallies(count_ / (rows_ * cols_) * down * across);
    parallel_for(std::ssize(tallies), check_.effort.threads, [&](int64_t job) {
      tallies[job] = work({.batch = job / (down * across),
                           .row = job / across % down * kFormulaBlockSide,
                           .col = job % across * kFormulaBlockSide});
    });
    Tally total;
    for (const Tally& tally : tallies) total.merge(tally);
    return total;
  }

  int64_t position_of(const Cell& cell) const { return (cell.batch * rows_ + cell.row) * cols_ + cell.col; }
  int64_t index_of(const Cell& cell) const { return formula_.result.index(position_of(cell)); }

  double stored(double value) const { return round_to(type_, value); }
  double saturated(double value) const { return round_to(type_, value, Overflow::kSaturate); }

  // Whether `got` is the rounding of a value within the bound. However coarse the result's type is, that
  // rounding adds no slack.
  bool allows(const Estimate& x, double got) const {
    if (std::abs(got - x.value) <= x.error && std::isfinite(x.value)) return true;
    if (same_value(got, stored(x.value))) return true;
    const double error = std::isfinite(x.value) ? x.error : 0;
    const double low = x.value - error;
    const double high = x.value + error;
    if (!std::isfinite(got)) return same_value(got, stored(low)) || same_value(got, stored(high));
    const bool surely_overflows = !std::isfinite(stored(std::clamp(0.0, low, high))) || std::isnan(x.value);
    if (surely_overflows && !check_.arithmetic.saturates) return false;
    return saturated(low) <= got && got <= saturated(high);
  }

  bool is_telling(const Estimate& x, const Cell& cell) const {
    if (is_constant_) return true;
    const Tensor* before = check_.before[formula_.result.tensor];
    // The usual case needs no rounding to settle it.
    if (before == nullptr && x.step > 0 && std::abs(x.value) >= least_ && std::abs(x.value) <= largest_)
      return true;
    const double wanted = stored(x.value);
    if (wanted == 0 || !std::isfinite(wanted)) return false;
    if (formula_.products.empty()) return true;
    return x.step > 0 && std::abs(x.value) <= largest_ + 1 &&
           (before == nullptr || before->value(index_of(cell)) != wanted);
  }

  bool hides_a_step(const Estimate& x) const { return !(x.error <= widest_ratio_ * x.step); }

  void count_match(const Estimate& x, const Cell& cell, Tally& tally) const {
    if (!is_telling(x, cell)) return;
    ++tally.telling;
    tally.too_wide += !check_.tolerance && hides_a_step(x) ? 1 : 0;
    tally.tolerances += x.error;
    tally.sizes += std::abs(x.value);
  }

  // The estimate for the ascending order, if `got` agrees with it.
  std::optional<Estimate> matching_chain(const Cell& cell, double got) const {
    const auto chain = [&](size_t product, const Estimate& start) {
      return model_.products()[product].in_ascending_order(cell.batch, cell.row, cell.col, start);
    };
    for (const auto addend : {FormulaModel::Addend::kFirst, FormulaModel::Addend::kLast}) {
      const Estimate x = model_.at(position_of(cell), chain, addend);
      if (allows(x, got)) return x;
    }
    return std::nullopt;
  }

  // For an element outside the first bound. Returns whether it may be right after all.
  bool recheck(const Estimate& first, const Cell& cell, double got, Tally& tally) const {
    if (tally.unsettled >= kMostFormulaRechecks) {
      ++tally.unsettled;
      return true;
    }
    poll_interrupt();
    if (std::optional<Estimate> x = matching_chain(cell, got)) {
      const double drift = std::abs(x->value - first.value);
      // A sum that has overflowed, or has stopped growing, no longer depends on its terms.
      if (drift <= first.peak / 4) {
        count_match(*x, cell, tally);
      } else if (std::isfinite(first.value)) {
        x = first;
        x->error = drift;
        ++tally.unsettled;
        count_match(*x, cell, tally);
      }
      return true;
    }
    const Estimate x = model_.at(position_of(cell), [&](size_t product, const Estimate& /*start*/) {
      return model_.products()[product].term_by_term(cell.batch, cell.row, cell.col);
    });
    if (!allows(x, got)) return false;
    tally.unsettled += hides_a_step(x) ? 1 : 0;
    count_match(x, cell, tally);
    return true;
  }

  void compare(Estimate x, const Cell& cell, Tally& tally) const {
    const double got = check_.result.value(index_of(cell));
    const bool clamps = is_integer(type_) || check_.arithmetic.saturates;
    const double error =
        std::abs(got - (clamps && std::abs(x.value) > largest_ ? saturated(x.value) : x.value));
    Verdict& verdict = tally.verdict;
    ++verdict.compared;
    if (std::isfinite(error)) verdict.max_abs_error = std::max(verdict.max_abs_error, error);
    if (check_.tolerance)
      x.error = check_.tolerance->absolute + check_.tolerance->relative * std::abs(x.value);
    if (allows(x, got)) return count_match(x, cell, tally);
    const bool may_recheck =
        !check_.tolerance && !formula_.products.empty() && verdict.mismatches < kMostFormulaRechecks;
    if (may_recheck && recheck(x, cell, got, tally)) return;
    if (verdict.mismatches++ == 0) {
      verdict.first_mismatch =
          fmt::format("{} is {} but should be {}",
                      element_name(check_.result_name, check_.result.shape(), index_of(cell)), got, x.value);
    }
  }

  Tally compare_block(const Cell& first) const {
    const int64_t rows = std::min(kFormulaBlockSide, rows_ - first.row);
    const int64_t cols = std::min(kFormulaBlockSide, cols_ - first.col);
    std::vector<WideProduct> wide(formula_.products.size(), WideProduct(WideProduct::Extra::kSquares));
    for (size_t i = 0; i < wide.size(); ++i)
      wide[i].compute(model_.products()[i].operands(first.batch), first.row, rows, first.col, cols);
    Tally tally;
    int64_t row = 0;
    int64_t col = 0;
    const FormulaModel::ProductSource source = [&](size_t product, const Estimate& /*start*/) {
      return model_.products()[product].in_any_order(wide[product].at(row, col).value,
                                                     wide[product].squares_at(row, col));
    };
    for (row = 0; row < rows; ++row) {
      for (col = 0; col < cols; ++col) {
        const Cell cell{.batch = first.batch, .row = first.row + row, .col = first.col + col};
        compare(model_.at(position_of(cell), source), cell, tally);
      }
    }
    return tally;
  }

  int64_t samples_per_tile() const {
    int64_t terms = 1;
    for (const Gemm& product : formula_.products) terms += product.k;
    const int64_t tiles = count_ / (rows_ * cols_) * ceil_div(rows_, kTileSide) * ceil_div(cols_, kTileSide);
    return std::max(kSampledTerms / terms / tiles, kLeastSamplesPerTile);
  }

  // The samples run along diagonals, so that they share as few rows and columns as they can.
  void sample_tile(const Cell& corner, Tally& tally) const {
    const int64_t rows = std::min(kTileSide, rows_ - corner.row);
    const int64_t cols = std::min(kTileSide, cols_ - corner.col);
    const uint64_t bits = random_bits(check_.effort.seed, position_of(corner));
    const auto first_row = static_cast<int64_t>(bits % kTileSide);
    const auto first_col = static_cast<int64_t>((bits >> 32) % kTileSide);
    for (int64_t i = 0; i < std::min(samples_per_tile(), rows * cols) && tally.unsettled == 0; ++i) {
      poll_interrupt();
      const Cell cell{.batch = corner.batch,
                      .row = corner.row + (first_row + i) % rows,
                      .col = corner.col + (first_col + i % rows + i / rows) % cols};
      if (const auto x = matching_chain(cell, check_.result.value(index_of(cell)))) {
        ++tally.verdict.samples;
        count_match(*x, cell, tally);
      } else {
        ++tally.unsettled;
      }
    }
  }

  Tally sample_block(const Cell& first) const {
    Tally tally;
    for (int64_t row = first.row; row < std::min(first.row + kFormulaBlockSide, rows_); row += kTileSide) {
      for (int64_t col = first.col; col < std::min(first.col + kFormulaBlockSide, cols_); col += kTileSide)
        sample_tile({.batch = first.batch, .row = row, .col = col}, tally);
    }
    return tally;
  }

  const FormulaCheck& check_;
  const Formula& formula_;
  FormulaModel model_;
  DType type_;
  double least_, largest_;  // of the result's positive values
  int64_t count_, rows_, cols_;
  bool is_constant_;
  double widest_ratio_;
};

}  // namespace
}  // namespace reference

std::string element_name(const std::string& name, const Shape& shape, int64_t index) {
  std::vector<std::string> coordinates(shape.size());
  for (size_t axis = shape.size(); axis > 0; --axis) {
    coordinates[axis - 1] = std::to_string(index % shape[axis - 1]);
    index /= shape[axis - 1];
  }
  return fmt::format("{}[{}]", name, join(coordinates));
}

FormulaVerdict check_formula(const FormulaCheck& check) { return reference::FormulaChecker(check).check(); }

}  // namespace cubesim
