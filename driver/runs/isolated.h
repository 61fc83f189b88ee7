#pragma once

#include "driver/runs/runs.h"

namespace cubesim {

// Makes a run that executes users' C++ in a child process, and brings back what it gives.
Finished run_isolated(const std::string& path, const ViewRequest& views, CxxOutput output,
                      const std::function<Finished()>& run);

}  // namespace cubesim
