// Fills in whatever the user left open in a schedule.
#pragma once

#include "runtime/schedule/tiling.h"

namespace cubesim {

// Splitting K changes the last bits and needs a workspace, so it has to be faster by this much.
inline constexpr double kSplitHandicap = 1.02;

// Up to `count` schedules that fit, the most promising first. If none fits, the one with the smallest tiles
// that the request allows, so that the rules can say why.
std::vector<Schedule> rank_schedules(const Product& product, const ScheduleRequest& request,
                                     const Resources& resources, size_t count);

// Schedules that differ from this one in one setting that the request leaves open. They may not all be legal.
std::vector<Schedule> neighbours(const Schedule& schedule, const ScheduleRequest& request,
                                 const Product& product);

}  // namespace cubesim
