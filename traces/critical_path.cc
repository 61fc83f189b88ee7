#include "traces/critical_path.h"

#include "traces/time_split.h"

namespace cubesim {

const std::string& name_of(Doing doing) {
  static const std::vector<std::string> kNames = {"work",    "hbm_queue", "l2_queue", "shared_lines",
                                                  "latency", "issue",     "flag",     "launch"};
  return kNames[static_cast<size_t>(doing)];
}

void add_critical_path(const CriticalPath& path, Report& report) {
  for (const auto& [spender, cycles] : path) {
    pb::PathStep& step = *report.add_critical_path();
    step.set_pipe(spender.doing == Doing::kLaunch ? "launch"
                                                  : pipe_key(spender.pipe, spender.on_vector_core));
    if (spender.line != 0) step.set_line(spender.line);
    step.set_doing(name_of(spender.doing));
    step.set_cycles(cycles.count());
  }
  auto& steps = *report.mutable_critical_path();
  std::stable_sort(steps.begin(), steps.end(),
                   [](const auto& a, const auto& b) { return a.cycles() > b.cycles(); });
}

}  // namespace cubesim
