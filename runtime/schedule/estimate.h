#pragma once

#include "runtime/schedule/tiling.h"

namespace cubesim {

// Roughly how many cycles a schedule takes from a cold L2, in about a microsecond of host time. It only ranks
// schedules: every reported cycle comes from the simulation.
double estimate_cycles(const Product& product, const Schedule& schedule, const Tiling& tiling,
                       const Resources& resources);

constexpr double real(int64_t value) { return static_cast<double>(value); }

}  // namespace cubesim
