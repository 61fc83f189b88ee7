#pragma once

#include "sim/checks/context.h"

namespace cubesim {

// Says who waits for what, once nothing on the chip can move.
void report_deadlock(const Hung& hung, const CheckContext& context);

}  // namespace cubesim
