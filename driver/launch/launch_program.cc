#include "driver/launch/launch_program.h"

#include "driver/launch/replay.h"
#include "driver/progress/progress.h"
#include "isa/program/steering.h"
#include "sim/device/spare_device.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {
namespace {

void require_timing_without_values(const Program& program, const Setup& setup) {
  if (const auto steering = find_steering(program)) {
    fail(
        "{}: the timing depends on values that the program computes, as {}, so it cannot run {}; drop that "
        "option",
        program.file, steering->text(), setup.warm_l2 ? "with a warm L2" : "timing-only here");
  }
}

// Leaves L2 as an identical launch would.
void warm_up(Device& device, const ProgramCall& call, const Chip& chip, const Launch& launch) {
  const InterpretedProgram program(call, chip);
  device.warm_up({.kernels = program.kernels(),
                  .buffers = launch.buffers,
                  .cores = launch.cores,
                  .values = false,
                  .progress = launch.progress,
                  .sync = launch.sync});
}

}  // namespace

Finished launch_program(const ProgramCall& call, ArgumentMemory& memory, const Setup& setup,
                        const ViewRequest& views, const LaunchOptions& options) {
  const InterpretedProgram program(call, setup.chip);
  if (!setup.values || setup.warm_l2) require_timing_without_values(*call.program, setup);
  Progress progress("simulating");
  Launch launch{.kernels = program.kernels(),
                .cores = setup.cores,
                .values = setup.values,
                .threads = setup.threads,
                .listeners = options.listeners,
                .progress = [&](double fraction) { progress.show(fraction); },
                .sync = setup.sync};
  if (setup.replays != nullptr) {
    replay(launch, memory, setup, *setup.replays);
    return {};
  }

  std::optional<Device> own;
  std::optional<SpareDevice> spare;
  const Device::Size size = Device::size_for(launch, setup.chip);
  Device& device = options.device != nullptr ? *options.device
                   : setup.values            ? own.emplace(setup.chip, size)
                                             : spare.emplace(setup.chip, size).device();
  launch.buffers = memory.place(device);
  if (options.kept != nullptr) options.kept->keep(call, setup.chip, launch);
  Profiler profiler(setup, views, *call.program, launch);
  if (setup.warm_l2) warm_up(device, call, setup.chip, launch);
  const Outcome outcome = device.run(launch);
  memory.write_back();
  return profiler.finish(outcome, options.flops, options.author);
}

}  // namespace cubesim
