// A sweep before and after its runs. The command line and Python run the rows in their own ways.
#pragma once

#include "driver/workloads/workload.h"

namespace cubesim {

// The file's rows, crossed with the values of --vary.
Workload read_sweep(const std::string& path, const WorkloadRequest& request);

// The positions of the rows that run something that no earlier row does.
std::vector<size_t> rows_to_simulate(const std::vector<Row>& rows);

// `reports` are of those rows, by position. A profile's products are tuned here, on up to `processes`.
pb::Sweep finish_sweep(const Workload& workload, std::map<size_t, Report> reports, const Options& shared,
                       int processes);

}  // namespace cubesim
