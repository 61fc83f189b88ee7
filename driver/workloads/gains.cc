// The search is a short one: the estimate's favourites, for the rows that lead under their default schedules.
// Its length is reckoned and not clocked, so that every host gives the same list.
#include "driver/workloads/gains.h"

#include <algorithm>
#include <numeric>

#include "driver/progress/progress.h"
#include "driver/workloads/job.h"
#include "driver/workloads/workers.h"
#include "runtime/schedule/choose.h"

namespace cubesim {
namespace {

constexpr size_t kRowsToTune = 8;
constexpr int64_t kMostSchedules = 16;
// A run costs the host about in proportion to its loads. One row's trials may load this much between them.
constexpr Bytes kLoadsOfTrials = mebibytes(3072);

double saved_us(const Row& row, const Report& report) {
  return static_cast<double>(row.count) * (row.measured_us.value_or(0) - report.time_us());
}

struct Attempt {
  size_t row;
  RowJob job;
};

void add_attempts(size_t row, RowJob job, const Report& standard, std::vector<Attempt>& attempts) {
  job.simulation.timing_only = true;
  job.views.files = {};
  const Setup setup(job.simulation);
  const Operation operation = job.operation(setup);
  const Target target = target_of(operation, setup, job.lowering);
  const Plan plan = checked_plan(operation.problem, target);
  const int64_t loads = std::max<int64_t>(count_in(standard.traffic(), "gm_to_l1"), 1);
  const int64_t count = std::min(kLoadsOfTrials.count() / loads, kMostSchedules);
  if (plan.products.empty() || count == 0) return;
  const Product& largest = *std::ranges::max_element(plan.products, {}, &Product::m);
  for (const Schedule& schedule : rank_schedules(largest, target.request, target.resources(), count)) {
    job.lowering.schedule = ScheduleRequest::exactly(schedule);
    attempts.push_back({row, job});
  }
}

}  // namespace

void add_gains(const std::vector<Row>& rows, const Options& shared, int processes, pb::Sweep& sweep) {
  std::map<size_t, Report> best;
  const auto default_gain = [&](size_t row) {
    return saved_us(rows[row], sweep.rows(static_cast<int>(row)));
  };
  std::vector<size_t> leaders(rows.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  std::erase_if(leaders, [&](size_t row) { return !is_ok(sweep.rows(static_cast<int>(row))); });
  std::ranges::stable_sort(leaders, std::greater(), default_gain);
  leaders.resize(std::min(leaders.size(), kRowsToTune));
  std::vector<Attempt> attempts;
  for (const size_t row : leaders) {
    best[row] = sweep.rows(static_cast<int>(row));
    add_attempts(row, job_of(rows[row], shared), best[row], attempts);
  }

  std::vector<Report> reports(attempts.size());
  Progress progress("tuning");
  double done = 0;
  run_on_workers(
      attempts.size(), processes,
      [&](size_t i) {
        return report_or_error("", [&] { return run_job(rows[attempts[i].row], attempts[i].job); });
      },
      [&](size_t i, Report report) {
        reports[i] = std::move(report);
        progress.show(++done / static_cast<double>(attempts.size()));
      });
  for (size_t i = 0; i < attempts.size(); ++i) {
    Report& fastest = best[attempts[i].row];
    if (is_ok(reports[i]) && reports[i].time_us() < fastest.time_us()) fastest = reports[i];
  }

  const auto tuned_gain = [&](size_t row) { return saved_us(rows[row], best.at(row)); };
  std::ranges::stable_sort(leaders, std::greater(), tuned_gain);
  for (const size_t row : leaders) {
    if (tuned_gain(row) <= 0) break;
    pb::Profile::Gain& gain = *sweep.mutable_summary()->mutable_profile()->add_gains();
    gain.set_name(rows[row].name);
    gain.set_measured_us(best[row].measured_us());
    gain.set_tuned_us(best[row].time_us());
    gain.set_saved_us(tuned_gain(row));
    if (best[row].has_schedule()) gain.set_schedule(best[row].schedule());
  }
}

}  // namespace cubesim
