#include "driver/operations/time_trial.h"

#include "driver/tensors/host_memory.h"
#include "sim/device/spare_device.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {

Cycles time_trial(const Program& program, const Chip& chip, const Setup& setup) {
  ProgramCall call = setup.call_of(program);
  call.max_steps = kDefaultMaxSteps;  // the user's limit is for the run itself
  const InterpretedProgram interpreted(call, chip);
  Launch launch{.kernels = interpreted.kernels(), .cores = setup.cores, .values = false};
  const SpareDevice spare(chip, Device::size_for(launch, chip));
  Device& device = spare.device();
  for (const Argument& argument : program.arguments) {
    Shape shape;
    for (const Expr& extent : *argument.shape) shape.push_back(*extent.constant());
    const Bytes size = gm_size(argument, shape);
    launch.buffers.push_back({argument.name, device.allocate(size), size});
  }
  // Only the part of the launch that a schedule can change: its cores, and whether it needs the vector cores.
  const LaunchKind kind = setup.kind_of(launch);
  const double launch_us =
      chip.timing.launch_us_of({.mixed = kind.mixed, .cores = kind.cores}) - chip.timing.launch_us;
  return device.run(launch).cycles + chip.cycles_in(launch_us);
}

}  // namespace cubesim
