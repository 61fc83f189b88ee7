#pragma once

#include "sim/core/flags.h"
#include "sim/core/scalar_unit.h"

namespace cubesim {

// What each pipe of a hung core waits for. To find the sets that are still to come, it uses up the block's
// source.
std::vector<Blocked> blocked_pipes(const Pipes& pipes, const ScalarUnit& scalar, Flags& flags);

}  // namespace cubesim
