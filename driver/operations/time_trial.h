#pragma once

#include "driver/launch/setup.h"

namespace cubesim {

// Times a lowered program on a cold `chip`, with no values, no listeners and no report.
Cycles time_trial(const Program& program, const Chip& chip, const Setup& setup);

}  // namespace cubesim
