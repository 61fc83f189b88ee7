// Turns a run's findings about order into edits of the user's own text, which have been tried.
#pragma once

#include "driver/launch/setup.h"
#include "driver/tensors/argument_memory.h"
#include "traces/report.h"

namespace cubesim {

// The first such finding gets the edits that cure them all, or is told that its advice is untried. Nothing
// in `memory` changes.
void add_cure(Report& report, const ProgramCall& call, ArgumentMemory& memory, const Setup& setup);

}  // namespace cubesim
