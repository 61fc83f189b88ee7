#include "driver/launch/series.h"

#include <algorithm>

namespace cubesim {
namespace {

// A line's number means nothing without its program.
void clear_what_has_lines(Report& totals) {
  totals.clear_lines();
  totals.clear_critical_path();
  totals.clear_findings();
  for (auto& [name, pipe] : *totals.mutable_pipes()) pipe.clear_waits();
}

void add_to_totals(const std::string& title, const Report& launch, Report& totals) {
  for (const std::string& note : launch.notes()) totals.add_notes(fmt::format("{}: {}", title, note));
  if (launch.sync() == "inferred") totals.set_sync(launch.sync());
  for (const std::string& kind : launch.unlisted_kinds()) {
    if (std::ranges::count(totals.unlisted_kinds(), kind) == 0) totals.add_unlisted_kinds(kind);
  }
  for (const pb::Finding& finding : launch.findings()) {
    pb::Finding& copy = *totals.add_findings() = finding;
    copy.set_launch(totals.launches_size());
    copy.set_program(launch.program());
  }
}

void add_whole_path(Report& totals) {
  std::map<std::pair<std::string, std::string>, int64_t> stretches;  // by pipe, and what it does
  int64_t gaps = totals.cycles();
  for (const Report& launch : totals.launches()) {
    for (const pb::PathStep& step : launch.critical_path())
      stretches[{step.pipe(), step.doing()}] += step.cycles();
    gaps -= launch.cycles();
  }
  if (gaps > 0) stretches[{"launch", "launch"}] += gaps;
  for (const auto& [key, cycles] : stretches) {
    pb::PathStep& step = *totals.add_critical_path();
    step.set_pipe(key.first);
    step.set_doing(key.second);
    step.set_cycles(cycles);
  }
  auto& steps = *totals.mutable_critical_path();
  std::stable_sort(steps.begin(), steps.end(),
                   [](const auto& a, const auto& b) { return a.cycles() > b.cycles(); });
}

void set_verdict(bool hung, Report& totals) {
  const auto& launches = totals.launches();
  const auto longest =
      std::max_element(launches.begin(), launches.end(),
                       [](const Report& a, const Report& b) { return a.cycles() < b.cycles(); });
  const int index = hung ? launches.size() - 1 : static_cast<int>(longest - launches.begin());
  const Report& launch = launches[index];
  const double share = totals.time_us() > 0 ? launch.time_us() / totals.time_us() : 1;
  totals.set_bound(launch.bound());
  totals.set_verdict(hung ? fmt::format("{}: {}", launch_title(index, launch.name()), launch.verdict())
                          : fmt::format("{} is the longest, with {:.0f}% of the time. On its own: {}",
                                        launch_title(index, launch.name()), 100 * share, launch.verdict()));
}

}  // namespace

std::string launch_title(size_t index, const std::string& name) {
  return fmt::format("launch {} ({})", index + 1, name);
}

void add_launches(std::vector<Finished> launches, Finished& totals) {
  Report& report = totals.report;
  clear_what_has_lines(report);
  for (size_t i = 0; i < launches.size(); ++i) {
    add_to_totals(launch_title(i, launches[i].report.name()), launches[i].report, report);
    *report.add_launches() = std::move(launches[i].report);
    totals.launch_sources.push_back(std::move(launches[i].source));
  }
  std::stable_partition(report.mutable_findings()->begin(), report.mutable_findings()->end(), is_error);
  add_whole_path(report);
  set_verdict(totals.hung, report);
}

}  // namespace cubesim
