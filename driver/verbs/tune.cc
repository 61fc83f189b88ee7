// Searches for the fastest schedule by simulation: first the estimate's favourites, then the neighbours of
// the best.
#include <algorithm>
#include <set>

#include "driver/launch/outputs.h"
#include "driver/progress/progress.h"
#include "driver/runs/runs.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/workers.h"
#include "runtime/schedule/choose.h"
#include "traces/json.h"

namespace cubesim {
namespace {

constexpr size_t kFavourites = 96;
constexpr size_t kLeaders = 3;

LoweringRequest with_schedule(const Target& target, const Schedule& schedule) {
  return {.schedule = ScheduleRequest::exactly(schedule), .l1_share = target.l1_share};
}

class Search {
 public:
  Search(const Operation& operation, const Product& product, const Target& target, const Setup& setup,
         double budget)
      : operation_(operation),
        product_(product),
        target_(target),
        setup_(setup.timing_only()),
        processes_(setup.threads),
        budget_(budget) {
    setup_.threads = 1;
  }

  void run() {
    const std::vector<Schedule> favourites =
        rank_schedules(product_, target_.request, target_.resources(), kFavourites);
    try_all(favourites, budget_ * 0.6);
    for (size_t before = 0; before != tried_.size() && progress_.seconds() < budget_;) {
      before = tried_.size();
      std::vector<Schedule> next;
      for (const Trial& leader : fastest(kLeaders))
        std::ranges::copy(neighbours(leader.schedule, target_.request, product_), std::back_inserter(next));
      try_all(next, budget_);
    }
  }

  size_t result_count() const { return results_.size(); }

  std::vector<Trial> fastest(size_t count) const {
    std::vector<Trial> trials;
    for (const auto& [key, report] : results_) {
      if (trials.size() == count) break;
      trials.push_back({key.second, report});
    }
    return trials;
  }

  void try_all(const std::vector<Schedule>& schedules, double deadline) {
    std::vector<Schedule> fresh;
    for (const Schedule& schedule : schedules) {
      if (!tried_.contains(schedule) && std::ranges::count(fresh, schedule) == 0 && is_legal(schedule))
        fresh.push_back(schedule);
    }
    // Past the deadline a job returns at once, without a report.
    const auto simulate = [&](size_t job) {
      if (progress_.seconds() > deadline) return Report();
      return report_or_error("", [&] { return time(fresh[job]); });
    };
    run_on_workers(fresh.size(), processes_, simulate, [&](size_t job, Report report) {
      if (report.has_status()) tried_.insert(fresh[job]);
      if (report.has_error() && results_.empty() && fresh.size() == 1) fail("{}", report.error());
      if (is_ok(report)) {
        const int64_t cycles = report.cycles() + setup_.chip.cycles_in(report.launch_us()).count();
        results_[{cycles, fresh[job]}] = std::move(report);
      }
      progress_.show(std::min(progress_.seconds() / budget_, 1.0),
                     fmt::format("({} schedules)", tried_.size()));
    });
  }

 private:
  Report time(const Schedule& schedule) const {
    Report report = run_operation(operation_, setup_, with_schedule(target_, schedule), ViewRequest()).report;
    report.clear_per_core();
    report.clear_lines();
    return report;
  }

  bool is_legal(const Schedule& schedule) const {
    try {
      checked_tiling(product_, schedule, target_);
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  const Operation& operation_;
  const Product& product_;
  const Target& target_;
  Setup setup_;
  int processes_;
  double budget_;
  Progress progress_{"tuning"};
  std::set<Schedule> tried_;
  std::map<std::pair<int64_t, Schedule>, Report> results_;  // by cycles
};

std::string reason(const Trial& trial, const Trial& standard_trial) {
  if (trial.schedule == standard_trial.schedule) return "this is the default";
  const Report& report = trial.report;
  const Report& standard = standard_trial.report;
  std::string text;
  const auto compare = [&](const char* what, int64_t now, int64_t before) {
    if (before > 0 && std::abs(now - before) * 20 > before)
      text += fmt::format("{:+.0f}% {}; ",
                          100 * static_cast<double>(now - before) / static_cast<double>(before), what);
  };
  for (const auto& [key, what] : {std::pair("gm_to_l1", "bytes into L1"),
                                  {"hbm_read", "bytes from HBM"},
                                  {"l1_to_l0b", "bytes into L0B"}}) {
    compare(what, count_in(report.traffic(), key), count_in(standard.traffic(), key));
  }
  compare("waiting in the cube", report.pipes().at("cube").waiting_cycles(),
          standard.pipes().at("cube").waiting_cycles());
  if (report.cores_used() != standard.cores_used())
    text += fmt::format("{} cores, not {}; ", report.cores_used(), standard.cores_used());
  return text + fmt::format("cube {:.0f}% busy against {:.0f}%; bound by {}",
                            100 * busy_ratio(report, "cube"), 100 * busy_ratio(standard, "cube"),
                            report.bound());
}

// The winner runs once more, for the files that only a run can give.
void write_winner(const Operation& operation, const Setup& setup, const LoweringRequest& winner,
                  ViewRequest views) {
  views.files.json.reset();  // that one describes the search
  const Finished finished =
      run_operation(operation, views.files.out ? setup : setup.timing_only(), winner, views);
  write_views(finished, views.files);
}

}  // namespace

Tuned tune_verb(const Options& options) {
  for (const auto& [name, values] : options.values()) {
    if (name == "vary" || (find_option(name)->verbs & (kRun | kMatmul)) == kRun)
      fail("--{} is for a program; name one, as in `cubesim tune kernel.tile --vary blocks=8,16`", name);
  }
  const OutputRequest files = output_request(options);
  check_output_paths(files, InputFiles(options));
  const SearchRequest request = search_request(options);
  const Setup setup(simulation_request(options));
  const Operation operation = matmul_operation(matmul_request(options), setup);
  const Target target = target_of(operation, setup, lowering_request(options));
  const Lowered lowered = lower(operation.problem, target);
  if (lowered.products.empty()) fail("the result is empty, so there is nothing to tune");
  const Plan plan = checked_plan(operation.problem, target);
  // Groups are tuned for one schedule, from the candidates of the largest.
  const auto largest = std::ranges::max_element(plan.products, {}, &Product::m);
  Search search(operation, *largest, target, setup, request.budget.to_tune);
  search.try_all({lowered.products[largest - plan.products.begin()].schedule}, HUGE_VAL);
  if (search.result_count() == 0)
    fail("the default schedule does not run; try `cubesim matmul` with these flags");
  Tuned tuned{.standard = search.fastest(1)[0]};
  search.run();

  tuned.tried = search.result_count();
  tuned.best = search.fastest(request.top);
  if (files.out || files.emit || files.html || files.trace || files.msprof)
    write_winner(operation, setup, with_schedule(target, tuned.best[0].schedule), view_request(options));
  if (files.json) write_file(*files.json, tune_json(tuned));
  return tuned;
}

std::string tune_text(const Tuned& tuned) {
  const Report& standard = tuned.standard.report;
  std::string text =
      fmt::format("{} on {}: {} schedules timed, with no values compared; the default takes {:.2f} us\n",
                  standard.operation(), standard.chip(), tuned.tried, standard.time_us());
  for (size_t i = 0; i < tuned.best.size(); ++i) {
    const Report& report = tuned.best[i].report;
    text += fmt::format("\n{}. {:.2f} us ({:+.1f}%), {} cycles: {}\n   {}\n", i + 1, report.time_us(),
                        100 * (report.time_us() / standard.time_us() - 1), report.cycles(),
                        reason(tuned.best[i], tuned.standard), report.schedule());
  }
  return text;
}

std::string tune_json(const Tuned& tuned) {
  const auto brief = [&](const Trial& trial) {
    const Report& report = trial.report;
    return Json{{"schedule", report.schedule()},
                {"cycles", report.cycles()},
                {"time_us", report.time_us()},
                {"why", reason(trial, tuned.standard)}};
  };
  Json json = json_of(tuned.best[0].report);
  json["tried"] = tuned.tried;
  json["default"] = brief(tuned.standard);
  for (const Trial& trial : tuned.best) json["best"].push_back(brief(trial));
  return dump(json, 1) + "\n";
}

}  // namespace cubesim
