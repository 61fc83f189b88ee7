// Picks the default schedule. The estimate only prunes: the best few are simulated, on a shortened product if
// need be.
#pragma once

#include <functional>

#include "runtime/schedule/tiling.h"

namespace cubesim {

// Simulates the product under a schedule that fits it.
using Stopwatch = std::function<Cycles(const Product&, const Schedule&, const Chip&)>;
// The tiling, if the schedule breaks no rule.
using Referee = std::function<std::optional<Tiling>(const Schedule&)>;

// It spends about as much as one timing run of the product would, or 20 ms. That is counted in simulated work
// and not by a clock, so the choice repeats. Without a stopwatch, the estimate decides.
Schedule decide_schedule(const Product& product, const ScheduleRequest& request, const Resources& resources,
                         const Referee& referee, const Stopwatch& stopwatch);

}  // namespace cubesim
