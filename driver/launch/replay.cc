#include "driver/launch/replay.h"

#include <deque>

#include "sim/device/spare_device.h"
#include "sim/stream/excerpt.h"
#include "sim/stream/recording.h"
#include "traces/time_split.h"

namespace cubesim {
namespace {

void time_on(const Chip& chip, Launch launch, ArgumentMemory& memory, const Setup& setup, Report& report) {
  const SpareDevice spare(chip, Device::size_for(launch, chip));
  Device& device = spare.device();
  launch.buffers = memory.place(device);
  if (setup.warm_l2) device.warm_up(launch);
  TimeSplit time(chip, launch);
  launch.listeners = {&time};
  report.set_cycles(device.run(launch).cycles.count());
  time.add_to(report);
  report.clear_lines();
  report.clear_per_core();
  for (auto& [name, pipe] : *report.mutable_pipes()) pipe.clear_waits();
}

}  // namespace

void replay(const Launch& launch, ArgumentMemory& memory, const Setup& setup, Replays& replays) {
  int64_t room = kMostRecorded;
  std::deque<Excerpt> excerpts;
  std::deque<RecordedKernel> recordings;
  Launch again{.cores = launch.cores, .values = false, .sync = launch.sync};
  for (KernelSource* kernel : launch.kernels)
    again.kernels.push_back(
        &recordings.emplace_back(excerpts.emplace_back(*kernel, replays.instructions), room));
  for (const Replays::Variant& variant : replays.variants) {
    Report report = variant.as_first ? replays.reports.front() : Report();
    report.set_launch_us(variant.chip->timing.launch_us_of(setup.kind_of(launch)));
    if (!variant.as_first) time_on(*variant.chip, again, memory, setup, report);
    replays.reports.push_back(std::move(report));
  }
}

}  // namespace cubesim
