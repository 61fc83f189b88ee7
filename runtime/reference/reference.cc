#include "runtime/reference/reference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "runtime/reference/tolerance.h"

namespace cubesim {
namespace reference {
namespace {

constexpr int64_t kBlockSide = 1024;
constexpr int64_t kSamplesPerTile = 2;
// Past this many true mismatches in a block, the rest are counted on the tolerance alone.
constexpr int64_t kMostRechecks = 32;
// One element's product alone takes as long as this many take in a block.
constexpr int64_t kCostOfOneAlone = 512;
constexpr size_t kFurthestRechecked = 8;

// What the checks of blocks add up to, beyond the verdict.
struct Totals {
  Verdict verdict;
  std::map<const Step*, Bounded> amaxes;
  int64_t nonzero = 0;  // in the result

  void merge(const Totals& other) {
    verdict.merge(other.verdict);
    nonzero += other.nonzero;
    for (const auto& [step, amax] : other.amaxes) raise(step, amax);
  }
  void raise(const Step* step, const Bounded& x) {
    Bounded& amax = amaxes[step];
    amax = {std::fmax(amax.value, std::abs(x.value)), std::fmax(amax.error, x.error)};
  }
};

void note_mismatch(Verdict& verdict, const std::function<std::string()>& describe) {
  if (verdict.mismatches++ == 0) verdict.first_mismatch = describe();
}

class BlockChecker {
 public:
  BlockChecker(const Problem& problem, const Operands& operands)
      : problem_(problem),
        operands_(operands),
        gemm_(operands.gemm),
        out_(operands.tensor(gemm_.out)),
        tolerance_(out_.type(), gemm_.conversion.saturate),
        plain_(gemm_.steps.empty() && !gemm_.scaled() && !gemm_.conversion.stochastic_seed &&
               operands.parts == 1 && gemm_.out.cols.size() == 1 && gemm_.out.cols[0].stride == 1 &&
               out_.type() != DType::kHif8) {}

  Totals check(int64_t first_row, int64_t first_col, const Effort& effort) {
    static thread_local WideProduct product;
    const Window block{first_row, std::min(kBlockSide, gemm_.m - first_row), first_col,
                       std::min(kBlockSide, gemm_.n - first_col)};
    const bool screens =
        plain_ && gemm_.flops() >= effort.least_flops_to_screen && WideProduct::can_estimate(operands_);
    if (!screens || !screen(block, product)) compare_all(block, product);
    totals_.verdict.compared = block.rows * block.cols;
    sample(first_row, block.rows, first_col, block.cols, effort.seed);
    return std::move(totals_);
  }

 private:
  struct Window {
    int64_t first_row, rows, first_col, cols;
  };
  struct Suspect {
    int64_t row, col;
    double error;
  };

  // For a plain result.
  RowErrors measure_row(const Window& window, int64_t row, const WideProduct& product,
                        std::vector<double>& errors) const {
    decode_run(out_.type(), out_.data(operands_.index(gemm_.out, window.first_row + row, window.first_col)),
               window.cols, errors.data());
    return tolerance_.measure(errors, product.row(row), gemm_.conversion.relu);
  }

  void compare_all(const Window& window, WideProduct& product) {
    const int64_t parts = operands_.parts;
    product.compute(operands_, window.first_row, window.rows, window.first_col * parts, window.cols * parts);
    std::vector<double> errors(window.cols, kInDoubt);
    for (int64_t row = 0; row < window.rows; ++row) {
      const RowErrors found = plain_ ? measure_row(window, row, product, errors) : RowErrors{window.cols};
      totals_.nonzero += found.nonzero;
      totals_.verdict.max_abs_error = std::max(totals_.verdict.max_abs_error, found.largest);
      for (int64_t col = 0; col < window.cols && found.in_doubt > 0; ++col) {
        if (errors[col] != kInDoubt) continue;
        check_element(window.first_row + row, window.first_col + col,
                      {product.at(row, col * parts), parts == 2 ? product.at(row, col * 2 + 1) : Bounded()});
      }
    }
  }

  // Gives the verdict of `compare_all`, which it asks only about the elements that an estimate leaves in
  // doubt, and about the furthest ones, for the largest error. If too many are in doubt, it gives none and
  // returns false.
  bool screen(const Window& window, WideProduct& product) {
    product.estimate(operands_, window.first_row, window.rows, window.first_col, window.cols);
    std::vector<Suspect> doubtful;
    std::vector<Suspect> furthest;  // of each row
    std::vector<double> errors(window.cols);
    int64_t nonzero = 0;
    for (int64_t row = 0; row < window.rows; ++row) {
      const RowErrors found = measure_row(window, row, product, errors);
      nonzero += found.nonzero;
      for (int64_t col = 0; col < window.cols && found.in_doubt > 0; ++col) {
        if (errors[col] == kInDoubt) doubtful.push_back({row, col});
      }
      if (found.largest != kInDoubt)
        furthest.push_back({row, std::ranges::find(errors, found.largest) - errors.begin(), found.largest});
      if (std::ssize(doubtful) * kCostOfOneAlone > window.rows * window.cols) return false;
    }
    const auto compare_one = [&](const Suspect& one) {
      compare_all({window.first_row + one.row, 1, window.first_col + one.col, 1}, product);
    };
    std::ranges::stable_sort(furthest, std::greater(), &Suspect::error);
    furthest.resize(std::min(furthest.size(), kFurthestRechecked));
    std::ranges::for_each(furthest, compare_one);
    totals_.nonzero = nonzero;  // which has those already
    std::ranges::for_each(doubtful, compare_one);
    return true;
  }

  void note_error(double got, const Bounded& wanted) {
    const double error = std::abs(got - tolerance_.nearest(wanted));
    if (error > totals_.verdict.max_abs_error && error < HUGE_VAL) totals_.verdict.max_abs_error = error;
    totals_.nonzero += got != 0 ? 1 : 0;
  }

  // Describes the first of the element's outputs that is wrong, if any is.
  std::string compare(int64_t row, int64_t col, const Element& sum, bool exact, bool tally) {
    std::string wrong;
    run_epilogue(operands_, row, col, sum, exact, [&](const Step* step, const Element& wanted) {
      if (step != nullptr && step->kind == Step::kAmax) return totals_.raise(step, wanted[0]);
      const View& view = step != nullptr ? step->view : gemm_.out;
      const DType type = real_part(operands_.tensor(view).type());
      const Overflow overflow =
          step == nullptr && gemm_.conversion.saturate ? Overflow::kSaturate : Overflow::kPropagate;
      for (int64_t part = 0; part < operands_.parts; ++part) {
        const double got = operands_.value(view, row, col, part);
        if (step == nullptr && tally) note_error(got, wanted[part]);
        const double defined = exact ? round_to(type, wanted[part].value, overflow) : 0;
        const bool right =
            exact ? same_value(got, defined)
                  : (step == nullptr ? tolerance_ : Tolerance(type, false)).allows(got, wanted[part]);
        if (right || !wrong.empty()) continue;
        wrong = fmt::format("'{}' at batch {}, row {}, column {} is {} but should be {}",
                            problem_.tensors[view.tensor].name, operands_.batch, row, col, got,
                            exact ? defined : wanted[part].value);
      }
    });
    return wrong;
  }

  std::string compare_exactly(int64_t row, int64_t col) {
    Element sum;
    for (int64_t part = 0; part < operands_.parts; ++part)
      sum[part].value = defined_sum(operands_, row, col * operands_.parts + part);
    return compare(row, col, sum, true, false);
  }

  void check_element(int64_t row, int64_t col, const Element& sum) {
    std::string wrong = compare(row, col, sum, false, true);
    if (!wrong.empty() && totals_.verdict.mismatches < kMostRechecks) wrong = compare_exactly(row, col);
    if (!wrong.empty()) note_mismatch(totals_.verdict, [&] { return wrong; });
  }

  // A tolerance cannot see a dropped step when K is large or the sums are f16; this can.
  void sample(int64_t first_row, int64_t rows, int64_t first_col, int64_t cols, uint64_t seed) {
    const int64_t tile_m = operands_.summation.tile_m;
    const int64_t tile_n = std::max<int64_t>(operands_.summation.tile_n / operands_.parts, 1);
    const bool counted = totals_.verdict.mismatches > 0;
    for (int64_t top = round_up(first_row, tile_m); top < first_row + rows && !counted; top += tile_m) {
      for (int64_t left = round_up(first_col, tile_n); left < first_col + cols; left += tile_n) {
        for (int64_t i = 0; i < kSamplesPerTile; ++i) {
          const uint64_t bits = random_bits(seed + i, (operands_.batch * gemm_.m + top) * gemm_.n + left);
          const auto row = top + static_cast<int64_t>((bits >> 32) % std::min(tile_m, gemm_.m - top));
          const auto col =
              left + static_cast<int64_t>((bits & UINT32_MAX) % std::min(tile_n, gemm_.n - left));
          ++totals_.verdict.samples;
          if (std::string wrong = compare_exactly(row, col); !wrong.empty())
            note_mismatch(totals_.verdict, [&] { return wrong; });
        }
      }
    }
  }

  const Problem& problem_;
  const Operands& operands_;
  const Gemm& gemm_;
  const Tensor& out_;
  Tolerance tolerance_;
  bool plain_;  // the result is rows of rounded sums, with at most a ReLU
  Totals totals_;
};

void check_row_sums(const Problem& problem, const Operands& operands, Verdict& verdict) {
  for (const RowSums& sums : operands.gemm.row_sums) {
    for (int64_t row = 0; row < extent_of(sums.from.rows); ++row) {
      double total = 0;
      for (int64_t col = 0; col < extent_of(sums.from.cols); ++col)
        total = round_to(operands.gemm.compute, total + operands.value(sums.from, row, col));
      const double wanted = round_to(problem.type_of(sums.to), total);
      const double got = operands.value(sums.to, row, 0);
      ++verdict.compared;
      if (same_value(got, wanted)) continue;
      note_mismatch(verdict, [&] {
        return fmt::format("'{}' at {} is {} but should be {}", problem.tensors[sums.to.tensor].name, row,
                           got, wanted);
      });
    }
  }
}

Totals check_gemm(const Problem& problem, const Gemm& gemm, std::span<const Tensor* const> tensors,
                  const Summation& summation, const Effort& effort) {
  const int64_t down = ceil_div(gemm.m, kBlockSide);
  const int64_t across = ceil_div(gemm.n, kBlockSide);
  Totals totals;
  int64_t first_wrong = INT64_MAX;
  std::mutex mutex;
  const int64_t jobs = element_count(gemm.batch) * down * across;
  parallel_for(jobs, effort.threads, [&](int64_t job) {
    const Operands operands(gemm, tensors, summation, job / (down * across));
    Totals block = BlockChecker(problem, operands)
                       .check(job / across % down * kBlockSide, job % across * kBlockSide, effort);
    if (job % (down * across) == 0) check_row_sums(problem, operands, block.verdict);
    const std::lock_guard lock(mutex);
    totals.merge(block);
    if (effort.progress) effort.progress(static_cast<double>(job + 1) / static_cast<double>(jobs));
    if (block.verdict.mismatches == 0 || job > first_wrong) return;
    first_wrong = job;
    totals.verdict.first_mismatch = block.verdict.first_mismatch;
  });
  for (const auto& entry : totals.amaxes) {
    const Tensor& tensor = *tensors[entry.first->view.tensor];
    const double got = tensor.value(entry.first->view.offset);
    const Bounded& amax = entry.second;
    if (Tolerance(tensor.type(), false).allows(got, amax) || got == round_to(tensor.type(), amax.value))
      continue;
    note_mismatch(totals.verdict,
                  [&] { return fmt::format("amax is {} but should be {}", got, amax.value); });
  }
  return totals;
}

}  // namespace
}  // namespace reference

void Verdict::merge(const Verdict& other) {
  if (mismatches == 0) first_mismatch = other.first_mismatch;
  if (inconclusive.empty()) inconclusive = other.inconclusive;
  compared += other.compared;
  samples += other.samples;
  mismatches += other.mismatches;
  max_abs_error = std::max(max_abs_error, other.max_abs_error);
}

Verdict verify(const Problem& problem, std::span<const Tensor* const> tensors,
               std::span<const Summation> summations, const Effort& effort) {
  Verdict verdict;
  struct Coverage {
    int64_t elements = 0, nonzero = 0;
  };
  std::map<int, Coverage> results;
  for (size_t i = 0; i < problem.gemms.size(); ++i) {
    const Gemm& gemm = problem.gemms[i];
    const reference::Totals totals = reference::check_gemm(problem, gemm, tensors, summations[i], effort);
    verdict.merge(totals.verdict);
    results[gemm.out.tensor].elements += element_count(gemm.batch) * gemm.m * gemm.n;
    results[gemm.out.tensor].nonzero += totals.nonzero;
  }
  // What lies outside the valid region, or between rows, must have been left as zero.
  for (const auto& [index, coverage] : results) {
    const Tensor& tensor = *tensors[index];
    if (coverage.elements >= tensor.count()) continue;
    Verdict stray{.mismatches = -coverage.nonzero,
                  .first_mismatch =
                      fmt::format("'{}' was written outside its valid region", problem.tensors[index].name)};
    for (int64_t i = 0; i < tensor.real_count(); ++i) stray.mismatches += tensor.value(i) != 0 ? 1 : 0;
    if (stray.mismatches > 0) verdict.merge(stray);
  }
  return verdict;
}

}  // namespace cubesim
