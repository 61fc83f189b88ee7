#pragma once

#include "driver/chains/bound_chain.h"
#include "driver/launch/profiler.h"

namespace cubesim {

// Puts the reports of the launches that ran under the totals, which take their findings and their notes.
void add_launches(const BoundChain& chain, std::vector<Finished> launches, Finished& totals);

}  // namespace cubesim
