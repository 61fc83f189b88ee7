// A launch of C++ is simulated and reported with its call sites' numbers for lines. These put the real ones
// in.
#pragma once

#include "driver/launch/profiler.h"
#include "sim/compiled/machine.h"

namespace cubesim {

// For the report of one launch.
void name_source_lines(Report& report, Machine& machine);
void set_place(const CallSite& site, pb::Finding& finding);
// Once all launches are over: the files that they name, and the notes that they share.
void add_sources(Finished& finished, Machine& machine);

}  // namespace cubesim
