#pragma once

#include "models/chip.h"
#include "traces/report.h"

namespace cubesim {

// Sets `bound` and `verdict` from the report's own figures: what limits the kernel, and what to try.
void add_verdict(Report& report, const Chip& chip, bool finished);

}  // namespace cubesim
