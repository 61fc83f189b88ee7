// Advice by experiment: the run is timed again with one change at a time.
#pragma once

#include "driver/what_if/field_trials.h"

namespace cubesim {

struct Experiment {
  pb::WhatIf entry;
  double cost = 1;  // in timing runs
  // Sets the entry's time, and whatever else it learns. False if the change turns out not to apply.
  std::function<bool(pb::WhatIf&)> run;
};

// A change that the user can make.
pb::WhatIf users_change(const std::string& change, const std::string& flags = "");

// What differs between kinds of run.
struct WhatIfScope {
  bool hand_written = true;
  // For a lowered run: these keep a changed chip from getting another schedule. Nothing if no flags can.
  std::optional<std::string> pinning_flags = "";
  std::vector<Experiment> own;  // those that need more than the kept launches
};

// More and fewer blocks for a run of one kernel. `run_with` gives a timing-only report.
std::vector<Experiment> block_experiments(const Report& report, const KeptLaunches& kept, const Setup& setup,
                                          const std::function<Report(int64_t blocks)>& run_with);

// Adds `what_if` and `needless_waits`, and ends the verdict with the best change that the user can make.
void add_what_if(Report& report, FieldTrials& trials, WhatIfScope scope);
// The same for only the waits that can go or be moved, which costs far less.
void add_needless_waits(Report& report, FieldTrials& trials);

}  // namespace cubesim
