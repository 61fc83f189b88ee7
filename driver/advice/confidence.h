// How sure a report's time is.
#pragma once

#include "models/chip.h"
#include "traces/report.h"

namespace cubesim {

void set_time_range(Report& report, const TimeRange& range);
// Adds a note where much of the time rests on an assumed number, or on work unlike any that was measured.
void note_doubts(Report& report);

}  // namespace cubesim
