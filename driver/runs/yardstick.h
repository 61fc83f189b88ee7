// How a hand-written GEMM compares with cubesim's own schedule for its shape.
#pragma once

#include "driver/launch/profiler.h"
#include "driver/options/options.h"

namespace cubesim {

// Does nothing unless the run was one plain product that cubesim can lower.
void add_yardstick(Finished& finished, const Options& options);

}  // namespace cubesim
