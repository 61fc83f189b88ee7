#pragma once

#include "models/chip.h"
#include "traces/report.h"

namespace cubesim {

// Only a kernel that the user wrote has lines that mean something to them.
enum class Author : uint8_t { kUser, kLowering };

// Sets `bound` and `verdict`: what limits the kernel, and the facts of this run that bear on it.
// If an experiment has shown which part gains most, `slowest` is that part's field of the chip.
void add_verdict(Report& report, const Chip& chip, bool finished, Author author,
                 const std::string& slowest = "");

}  // namespace cubesim
