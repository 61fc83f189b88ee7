#pragma once

#include "models/chip.h"
#include "runtime/problem/problem.h"
#include "traces/report.h"

namespace cubesim {

// Rewrites the verdict of a product with narrow weights, if the vector cores limit it. The general one sees
// only pipes, and cannot tell what they are doing.
void explain_widening(Report& report, const Problem& problem, const Chip& chip);

}  // namespace cubesim
