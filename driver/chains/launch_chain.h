// Runs a chain's launches one after another on one device.
#pragma once

#include "driver/chains/bound_chain.h"
#include "driver/launch/launch_program.h"

namespace cubesim {

// `memory` holds the chain's buffers. The report has the totals, whose status is still to be settled, and a
// report for each launch. None runs after one that hangs.
Finished launch_chain(const BoundChain& chain, ArgumentMemory& memory, const Setup& setup,
                      const ViewRequest& views, const LaunchOptions& options);

}  // namespace cubesim
