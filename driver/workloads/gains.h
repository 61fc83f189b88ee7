// Where in a profile a better schedule than the library's would save the most time.
#pragma once

#include "driver/workloads/workload.h"

namespace cubesim {

// Fills `summary.profile.gains`. `rows` are the sweep's.
void add_gains(const std::vector<Row>& rows, const Options& shared, int processes, pb::Sweep& sweep);

}  // namespace cubesim
