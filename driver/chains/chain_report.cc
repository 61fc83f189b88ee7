#include "driver/chains/chain_report.h"

#include <algorithm>
#include <set>

namespace cubesim {
namespace {

// A line's number means nothing without its program.
void clear_what_has_lines(Report& totals) {
  totals.clear_lines();
  totals.clear_critical_path();
  totals.clear_findings();
  for (auto& [name, pipe] : *totals.mutable_pipes()) pipe.clear_waits();
}

void describe_step(const BoundChain::Step& step, Report& report) {
  report.set_name(step.stated.name);
  report.set_tasks(step.stated.tasks);
  for (const std::string& note : step.notes) report.add_notes(note);
  std::set<int32_t> buffers;
  for (const Binding& binding : step.call.arguments) {
    if (binding.buffer) buffers.insert(*binding.buffer);
  }
  google::protobuf::RepeatedPtrField<pb::TensorReport> own;
  for (const int32_t buffer : buffers) *own.Add() = report.tensors(buffer);
  report.mutable_tensors()->Swap(&own);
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

void add_critical_path(Report& totals) {
  std::map<std::string, int64_t> by_pipe;
  int64_t gaps = totals.cycles();
  for (const Report& launch : totals.launches()) {
    for (const pb::PathStep& step : launch.critical_path()) by_pipe[step.pipe()] += step.cycles();
    gaps -= launch.cycles();
  }
  if (gaps > 0) by_pipe["launch"] = gaps;
  for (const auto& [pipe, cycles] : by_pipe) {
    pb::PathStep& step = *totals.add_critical_path();
    step.set_pipe(pipe);
    step.set_cycles(cycles);
  }
  auto& steps = *totals.mutable_critical_path();
  std::stable_sort(steps.begin(), steps.end(),
                   [](const auto& a, const auto& b) { return a.cycles() > b.cycles(); });
}

void set_verdict(const BoundChain& chain, bool hung, Report& totals) {
  const auto& launches = totals.launches();
  const auto longest =
      std::max_element(launches.begin(), launches.end(),
                       [](const Report& a, const Report& b) { return a.cycles() < b.cycles(); });
  const int index = hung ? launches.size() - 1 : static_cast<int>(longest - launches.begin());
  const Report& launch = launches[index];
  const double share = totals.time_us() > 0 ? launch.time_us() / totals.time_us() : 1;
  totals.set_bound(launch.bound());
  totals.set_verdict(hung ? fmt::format("{}: {}", chain.title(index), launch.verdict())
                          : fmt::format("{} is the longest, with {:.0f}% of the time. On its own: {}",
                                        chain.title(index), 100 * share, launch.verdict()));
}

}  // namespace

void add_launches(const BoundChain& chain, std::vector<Finished> launches, Finished& totals) {
  Report& report = totals.report;
  clear_what_has_lines(report);
  for (size_t i = 0; i < launches.size(); ++i) {
    describe_step(chain.steps()[i], launches[i].report);
    add_to_totals(chain.title(i), launches[i].report, report);
    *report.add_launches() = std::move(launches[i].report);
    totals.launch_sources.push_back(std::move(launches[i].source));
  }
  std::stable_partition(report.mutable_findings()->begin(), report.mutable_findings()->end(), is_error);
  add_critical_path(report);
  set_verdict(chain, totals.hung, report);
  if (const size_t left = chain.steps().size() - launches.size(); left > 0)
    report.add_notes(fmt::format("the {} launch(es) after the one that hung did not run", left));
}

}  // namespace cubesim
