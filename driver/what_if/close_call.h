// Where the critical path leaves it open which part is the slowest, an experiment decides.
#pragma once

#include "driver/advice/advice.h"
#include "driver/what_if/field_trials.h"

namespace cubesim {

// Experiments take several timing runs, which only a short run can spare unasked.
bool is_short(const Report& report);

// For a run of one interpreted program, if it is short or has --what-if. It may write the verdict anew.
void settle_close_call(Report& report, FieldTrials& trials, Author author);

}  // namespace cubesim
