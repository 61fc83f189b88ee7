// The one way in which a program is run, for `matmul`, `run` and a platform's Npu alike.
#pragma once

#include "driver/launch/kept_launches.h"
#include "driver/launch/profiler.h"
#include "driver/tensors/argument_memory.h"

namespace cubesim {

struct LaunchOptions {
  Device* device = nullptr;     // null for a new one that lasts for this call
  std::optional<double> flops;  // if not those that the products did
  Author author = Author::kUser;
  std::vector<Listener*> listeners;  // besides the profiler
  KeptLaunches* kept = nullptr;      // if the run is to be timed again
};

// Simulates, with progress on a terminal. The report's status is still to be settled.
Finished launch_program(const ProgramCall& call, ArgumentMemory& memory, const Setup& setup,
                        const ViewRequest& views, const LaunchOptions& options = {});

}  // namespace cubesim
