// The measured rows of a calibration, and their division into folds.
#pragma once

#include "driver/workloads/job.h"

namespace cubesim {

struct Sample {
  Row row;
  size_t file = 0;
  RowJob job;

  // It has no tiles of its own, so it stands for a call of the vendor's library.
  bool by_default_schedule() const { return job.operation && !job.lowering.schedule.has_tiles(); }
};
using Samples = std::vector<const Sample*>;

// At most `most` rows of each file, evenly spaced.
Samples thinned(const Samples& samples, size_t most);

// Each file counts alike, however many rows it has. They add up to 1.
std::vector<double> weights_of(const Samples& samples);

// The fold that holds each sample out. Rows that are alike stay together: those of one source or, where a row
// names none or its source fills most of its file, those with the same N and K.
std::vector<size_t> assign_folds(const std::vector<Sample>& samples, size_t folds);

}  // namespace cubesim
