// From the driver's types to the public API's plain ones.
#pragma once

#include "cubesim/cubesim.h"
#include "driver/launch/profiler.h"

namespace cubesim {

Result result_of(const Finished& finished);

}  // namespace cubesim
