#pragma once

#include "models/chip.h"
#include "traces/report.h"

namespace cubesim {

// Only a kernel that cubesim lowered can be changed with the flags of a schedule.
enum class Author : uint8_t { kUser, kLowering };

// Sets `bound` and `verdict` from the report's own figures: what limits the kernel, and what to try.
void add_verdict(Report& report, const Chip& chip, bool finished, Author author);

}  // namespace cubesim
