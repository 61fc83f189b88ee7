// SystemC has one kernel to a process, so parallel runs are forked processes.
#pragma once

#include <functional>

#include "traces/report.h"

namespace cubesim {

// Calls run(0) to run(count - 1) on up to `processes` workers, and `done` here as each ends. If a worker
// dies, its job gets an error report and another takes over. A BrokenInvariant that `run` throws is thrown
// here too. No worker outlives the call.
void run_on_workers(size_t count, int processes, const std::function<Report(size_t)>& run,
                    const std::function<void(size_t, Report)>& done);

}  // namespace cubesim
