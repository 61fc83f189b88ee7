// How a hand-written GEMM compares with cubesim's own schedule for its shape.
#pragma once

#include "driver/launch/setup.h"
#include "traces/report.h"

namespace cubesim {

// Does nothing unless the run was one plain product that cubesim can lower.
void add_yardstick(Report& report, const Setup& setup);

}  // namespace cubesim
