#include "driver/advice/confidence.h"

#include <fmt/core.h>

#include "driver/advice/limits.h"
#include "traces/critical_path.h"

namespace cubesim {
namespace {

// Of the whole time, launch included.
constexpr double kLeansOn = 1.0 / 3;

double share_of_time(const Report& report, const std::string& pipe, Doing doing) {
  const double share = path_share(report, pipe, name_of(doing));
  return share > 0 ? share * (1 - report.launch_us() / report.time_us()) : 0;
}

}  // namespace

void set_time_range(Report& report, const TimeRange& range) {
  report.clear_time_range_us();
  report.add_time_range_us(report.time_us() * range.low);
  report.add_time_range_us(report.time_us() * range.high);
}

void note_doubts(Report& report) {
  const double scalar = share_of_time(report, "", Doing::kIssue) + share_of_time(report, "", Doing::kFlag);
  if (scalar > kLeansOn) {
    report.add_notes(
        fmt::format("{:.0f}% of the time is scalar code and flags, whose costs are assumed, so it may fall "
                    "outside its range",
                    100 * scalar));
  }
  if (const double vector = share_of_time(report, "vector", Doing::kWork); vector > kLeansOn) {
    report.add_notes(fmt::format(
        "{:.0f}% of the time is vector arithmetic, and no measured kernel is bound by that, so it may "
        "fall outside its range",
        100 * vector));
  }
}

}  // namespace cubesim
