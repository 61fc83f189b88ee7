#pragma once

#include "driver/launch/setup.h"

namespace cubesim {

// The cycles of a lowered program on `chip`, with no values, no listeners and no report.
Cycles time_trial(const Program& program, const Chip& chip, const Setup& setup);

}  // namespace cubesim
