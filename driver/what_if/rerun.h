// Times kept launches again.
#pragma once

#include "driver/launch/kept_launches.h"
#include "sim/stream/rewritten.h"

namespace cubesim {

struct Rerun {
  const Chip* chip = nullptr;  // if not the setup's
  bool warm_l2 = false;        // even if the setup's is cold
  SyncEdit edit;
  bool exact_order = false;
  std::map<std::string, Rewrite::Padding> padding;  // by the buffer's name
  std::vector<Listener*> listeners;
  // Stands in for each kernel, to watch its instructions.
  std::function<std::unique_ptr<KernelSource>(KernelSource&)> tap;
};

// In microseconds, launches included. Nothing if the change breaks the run.
std::optional<double> time_again(const KeptLaunches& kept, const Setup& setup, const Rerun& rerun);

}  // namespace cubesim
