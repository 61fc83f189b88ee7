// Listens to one launch, and turns it into a report and whichever views were asked for.
#pragma once

#include "driver/advice/advice.h"
#include "driver/launch/setup.h"
#include "sim/device/outcome.h"
#include "traces/chrome_trace.h"
#include "traces/gm_use.h"
#include "traces/time_split.h"
#include "traces/timeline.h"
#include "traces/traffic.h"
#include "traces/views/views.h"

namespace cubesim {

// What a verb gives back.
struct Finished {
  Report report;
  std::string source;    // the program's text
  std::string timeline;  // for the page
  std::map<std::string, TensorPtr> outputs;
  bool hung = false;
  std::string named_chip;                   // by the program or the chain, if one was
  std::vector<std::string> launch_sources;  // of a chain: the text of each launch's program
  CxxSources cxx;

  Sources sources() const { return {source, launch_sources, cxx}; }
};

class Profiler {
 public:
  // Adds itself to the launch's listeners.
  Profiler(const Setup& setup, const ViewRequest& views, const Program& program, Launch& launch);
  // For a chain: the events between these two are of one launch.
  void begin_part(const std::string& title, const std::string& source, Cycles start);
  void end_part(Cycles end);
  // `flops` defaults to what the mmads did. The status is still to be settled.
  Finished finish(const Outcome& outcome, std::optional<double> flops, Author author);

 private:
  const Setup& setup_;
  const Program& program_;
  double launch_us_;
  TimeSplit time_;
  Traffic traffic_;
  GmUse gm_use_;
  std::optional<ChromeTrace> trace_;
  std::optional<Timeline> timeline_;
};

}  // namespace cubesim
