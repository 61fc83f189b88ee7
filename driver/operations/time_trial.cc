#include "driver/operations/time_trial.h"

#include "driver/tensors/host_memory.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {

Cycles time_trial(const Program& program, const Chip& chip, const Setup& setup) {
  ProgramCall call = setup.call_of(program);
  call.max_steps = kDefaultMaxSteps;  // the user's limit is for the run itself
  const InterpretedProgram interpreted(call, chip);
  Launch launch{.kernels = interpreted.kernels(), .cores = setup.cores, .values = false};
  Device device(chip, Device::size_for(launch, chip));
  for (const Argument& argument : program.arguments) {
    Shape shape;
    for (const Expr& extent : *argument.shape) shape.push_back(*extent.constant());
    const Bytes size = gm_size(argument, shape);
    launch.buffers.push_back({argument.name, device.allocate(size), size});
  }
  // A schedule that needs the vector cores takes longer to launch.
  return device.run(launch).cycles + chip.cycles_in(setup.kind_of(launch).mixed ? chip.timing.mixed_launch_us : 0) + chip.cycles_in(chip.timing.x[6] * launch.groups_on(chip));
}

}  // namespace cubesim
