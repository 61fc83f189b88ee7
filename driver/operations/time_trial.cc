#include "driver/operations/time_trial.h"

#include "driver/tensors/host_memory.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {

Device& TimeTrials::device_for(const Launch& launch) {
  const Device::Size needed = Device::size_for(launch, chip_);
  if (device_ && needed.groups <= size_.groups && (size_.vector_cores || !needed.vector_cores)) {
    device_->reset();
    return *device_;
  }
  size_ = {std::max(needed.groups, size_.groups), needed.vector_cores || size_.vector_cores};
  return device_.emplace(chip_, size_);
}

Cycles TimeTrials::time(const Program& program, Bytes l2) {
  chip_.l2 = l2;
  ProgramCall call = setup_.call_of(program);
  call.max_steps = kDefaultMaxSteps;  // the user's limit is for the run itself
  const InterpretedProgram interpreted(call, chip_);
  Launch launch{.kernels = interpreted.kernels(), .cores = setup_.cores, .values = false};
  Device& device = device_for(launch);
  for (const Argument& argument : program.arguments) {
    Shape shape;
    for (const Expr& extent : *argument.shape) shape.push_back(*extent.constant());
    const Bytes size = gm_size(argument, shape);
    launch.buffers.push_back({argument.name, device.allocate(size), size});
  }
  // Only the part of the launch that a schedule can change: its cores, and whether it needs the vector cores.
  const LaunchKind kind = setup_.kind_of(launch);
  const double launch_us =
      chip_.timing.launch_us_of({.mixed = kind.mixed, .cores = kind.cores}) - chip_.timing.launch_us;
  return device.run(launch).cycles + chip_.cycles_in(launch_us);
}

}  // namespace cubesim
