#include "driver/calibration/score.h"

#include <algorithm>
#include <cmath>

namespace cubesim {
namespace {

constexpr size_t kLeastRowsForARange = 10;
constexpr double kOutsideEachEnd = 0.1;

double measured_over_predicted(const Prediction& one) {
  return one.report.measured_us() / one.report.time_us();
}

std::optional<TimeRange> range_without(const std::vector<Prediction>& held_out, bool by_default_schedule,
                                       std::optional<size_t> fold) {
  std::vector<double> ratios;
  for (const Prediction& one : held_out) {
    if (one.sample->by_default_schedule() == by_default_schedule && one.fold != fold)
      ratios.push_back(measured_over_predicted(one));
  }
  if (ratios.size() < kLeastRowsForARange) return std::nullopt;
  std::ranges::sort(ratios);
  // Of n + 1 rows, a new one is as likely to take any place.
  const auto outside = static_cast<size_t>(kOutsideEachEnd * static_cast<double>(ratios.size() + 1)) - 1;
  return TimeRange{std::clamp(ratios[outside], 0.01, 1.0),
                   std::clamp(ratios[ratios.size() - 1 - outside], 1.0, 100.0)};
}

}  // namespace

std::string errors_by_file(const std::string& stage, const std::vector<Prediction>& predictions,
                           const std::vector<std::string>& paths) {
  std::string text;
  for (size_t file = 0; file < paths.size(); ++file) {
    std::vector<Report> own;
    double roofline_errors = 0;
    for (const Prediction& one : predictions) {
      if (one.sample->file != file) continue;
      own.push_back(one.report);
      roofline_errors += std::abs(one.roofline_us / one.report.measured_us() - 1);
    }
    if (own.empty()) continue;
    const pb::Summary summary = summarise(std::move(own)).summary();
    const std::string ratios = summary.has_mean_abs_ratio_error()
                                   ? fmt::format(", pipe ratios {:.3f}", summary.mean_abs_ratio_error())
                                   : "";
    text += fmt::format(
        "{:<9}{:>4} rows: mean {:4.1f}% (roofline {:4.1f}%), median {:4.1f}%, worst {:4.1f}%{}  {}\n", stage,
        summary.rows(), 100 * summary.mean_abs_error(),
        100 * roofline_errors / static_cast<double>(summary.rows()), 100 * summary.median_abs_error(),
        100 * summary.worst_abs_error(), ratios, paths[file]);
  }
  return text;
}

std::optional<TimeRange> range_of(const std::vector<Prediction>& held_out, bool by_default_schedule) {
  return range_without(held_out, by_default_schedule, std::nullopt);
}

std::string coverage_of(const std::vector<Prediction>& held_out) {
  int judged = 0;
  int inside = 0;
  for (const Prediction& one : held_out) {
    const std::optional<TimeRange> range =
        range_without(held_out, one.sample->by_default_schedule(), one.fold);
    if (!range) continue;
    ++judged;
    const double ratio = measured_over_predicted(one);
    if (ratio >= range->low && ratio <= range->high) ++inside;
  }
  return judged == 0 ? ""
                     : fmt::format("{} of {} held-out rows fall in the range that the other folds give.\n",
                                   inside, judged);
}

}  // namespace cubesim
