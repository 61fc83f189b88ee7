#include "driver/launch/kept_launches.h"

namespace cubesim {

void KeptLaunches::keep(const ProgramCall& call, const Chip& chip, Launch& launch) {
  ProgramCall& again = calls_.emplace_back(call);
  if (steered_ || records_all_) {
    // A recording needs its sites, which the caller's own kernels would take with them.
    launch.kernels = programs_.emplace_back(again, chip).kernels();
    return record(launch);
  }
  again.max_steps = INT64_MAX;  // the limit is for one run, and these kernels serve many
  launches_.push_back({.kernels = programs_.emplace_back(again, chip).kernels(), .buffers = launch.buffers});
}

void KeptLaunches::record(Launch& launch) {
  for (KernelSource*& kernel : launch.kernels) kernel = &recordings_.emplace_back(*kernel, room_);
  Launch& kept = launches_.emplace_back(Launch{.kernels = launch.kernels, .buffers = launch.buffers});
  for (Buffer& buffer : kept.buffers) buffer.bytes = nullptr;
}

}  // namespace cubesim
