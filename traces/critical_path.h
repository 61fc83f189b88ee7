// The chain of instructions that sets the run's length, as cycles by source line.
#pragma once

#include "sim/events/moment.h"
#include "traces/report.h"

namespace cubesim {

const std::string& name_of(Doing doing);

// Longest first.
void add_critical_path(const CriticalPath& path, Report& report);

}  // namespace cubesim
