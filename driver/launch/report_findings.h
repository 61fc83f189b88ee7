// What a launch found, as its report tells it.
#pragma once

#include "isa/program/program.h"
#include "sim/device/outcome.h"
#include "traces/report.h"

namespace cubesim {

// Only the causes are listed. The kinds of the rest are kept for suites that expect them.
void add_findings(Report& report, const Outcome& outcome);
// For a run in which no instruction but flags and barriers ran.
void add_idle_warning(Report& report, const Program& program);

}  // namespace cubesim
