// Searches for the fastest schedule by simulation: first the estimate's favourites, then the neighbours of
// the best.
#include <set>

#include "driver/operation.h"
#include "driver/progress.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/workers.h"
#include "driver/workloads/workload.h"
#include "runtime/schedule/choose.h"
#include "traces/views/json.h"

namespace cubesim {
namespace {

constexpr double kDefaultBudgetSeconds = 20;
constexpr size_t kFavourites = 96;
constexpr size_t kLeaders = 3;

Options options_for(const Schedule& schedule) {
  Options options;
  for (const auto& [name, value] : schedule.options()) options.set(name, value);
  return options;
}

class Search {
 public:
  Search(const Options& options, const Product& product, const Target& target)
      : product_(product),
        target_(target),
        threads_(thread_count(options)),
        budget_(options.real("budget").value_or(kDefaultBudgetSeconds)) {
    if (budget_ <= 0) fail("--budget is {}; give a positive number of seconds", budget_);
    for (const auto& [name, values] : options.values()) {
      for (const std::string& value : find_option(name)->per_row ? values : std::vector<std::string>())
        shared_.set(name, value);
    }
    shared_.arrays = options.arrays;
    shared_.set("timing-only", "1");
    shared_.set("threads", "1");
  }

  void run() {
    const std::vector<Schedule> favourites =
        rank_schedules(product_, target_.request, target_.resources(), kFavourites);
    try_all(favourites, budget_ * 0.6);
    for (size_t before = 0; before != tried_.size() && progress_.seconds() < budget_;) {
      before = tried_.size();
      std::vector<Schedule> next;
      size_t leaders = 0;
      for (auto result = results.begin(); result != results.end() && leaders++ < kLeaders; ++result) {
        std::ranges::copy(neighbours(result->first.second, target_.request, product_),
                          std::back_inserter(next));
      }
      try_all(next, budget_);
    }
  }

  std::map<std::pair<int64_t, Schedule>, Report> results;  // by cycles

  void try_all(const std::vector<Schedule>& schedules, double deadline) {
    std::vector<Schedule> fresh;
    for (const Schedule& schedule : schedules) {
      if (!tried_.contains(schedule) && std::ranges::count(fresh, schedule) == 0 && is_legal(schedule))
        fresh.push_back(schedule);
    }
    // Past the deadline a job returns at once, without a report.
    const auto simulate = [&](size_t job) {
      return progress_.seconds() > deadline ? Report()
                                            : run_row({.options = options_for(fresh[job])}, shared_);
    };
    run_on_workers(fresh.size(), threads_, simulate, [&](size_t job, Report report) {
      if (report.has_status()) tried_.insert(fresh[job]);
      if (report.has_error() && results.empty() && fresh.size() == 1) fail("{}", report.error().substr(2));
      if (report.status() == "ok") results[{report.cycles(), fresh[job]}] = std::move(report);
      progress_.show(std::min(progress_.seconds() / budget_, 1.0),
                     fmt::format("({} schedules)", tried_.size()));
    });
  }

 private:
  bool is_legal(const Schedule& schedule) const {
    try {
      checked_tiling(product_, schedule, target_);
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  const Product& product_;
  const Target& target_;
  Options shared_;
  int threads_;
  double budget_;
  Progress progress_{"tuning"};
  std::set<Schedule> tried_;
};

std::string reason(const Report& report, const Report& standard) {
  if (report.schedule() == standard.schedule()) return "this is the default";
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

}  // namespace

Tuned tune_verb(const Options& options) {
  check_output_paths(options);
  const size_t top = options.integer("top", 1, 1000).value_or(5);
  const Setup setup(options);
  const Operation operation = matmul_operation(options, setup.chip);
  const Target target = target_of(operation, setup, options);
  const Lowered lowered = lower(operation.problem, target);
  if (lowered.products.empty()) fail("the result is empty, so there is nothing to tune");
  const Plan plan = checked_plan(operation.problem, target);
  // Groups are tuned for one schedule, from the candidates of the largest.
  const auto largest = std::ranges::max_element(plan.products, {}, &Product::m);
  Search search(options, *largest, target);
  search.try_all({lowered.products[largest - plan.products.begin()].schedule}, HUGE_VAL);
  if (search.results.empty())
    fail("the default schedule does not run; try `cubesim matmul` with these flags");
  Tuned tuned{.standard = search.results.begin()->second};
  search.run();

  tuned.tried = search.results.size();
  for (auto result = search.results.begin(); result != search.results.end() && tuned.best.size() < top;
       ++result)
    tuned.best.push_back(result->second);
  Options winning = options;
  winning.overlay(options_for(search.results.begin()->first.second));
  winning.erase("json");
  if (!options.has("out")) winning.set("timing-only", "1");
  if (std::ranges::any_of(std::array{"out", "emit", "html", "trace", "msprof"},
                          [&](const char* flag) { return options.has(flag); }))
    matmul_verb(winning);
  if (options.has("json")) write_file(*options.text("json"), tune_json(tuned));
  return tuned;
}

std::string tune_text(const Tuned& tuned) {
  const Report& standard = tuned.standard;
  std::string text = fmt::format("{} on {}: {} schedules simulated; the default takes {:.2f} us\n",
                                 standard.operation(), standard.chip(), tuned.tried, standard.time_us());
  for (size_t i = 0; i < tuned.best.size(); ++i) {
    const Report& report = tuned.best[i];
    text += fmt::format("\n{}. {:.2f} us ({:+.1f}%), {} cycles: {}\n   {}\n", i + 1, report.time_us(),
                        100 * (report.time_us() / standard.time_us() - 1), report.cycles(),
                        reason(report, standard), report.schedule());
  }
  return text;
}

std::string tune_json(const Tuned& tuned) {
  const auto brief = [&](const Report& report) {
    return Json{{"schedule", report.schedule()},
                {"cycles", report.cycles()},
                {"time_us", report.time_us()},
                {"why", reason(report, tuned.standard)}};
  };
  Json json = json_of(tuned.best[0]);
  json.erase("name");
  json["tried"] = tuned.tried;
  json["default"] = brief(tuned.standard);
  for (const Report& report : tuned.best) json["best"].push_back(brief(report));
  return dump(json, 1) + "\n";
}

}  // namespace cubesim
