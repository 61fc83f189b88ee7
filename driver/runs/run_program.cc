#include "driver/cures/cures.h"
#include "driver/launch/outputs.h"
#include "driver/runs/run_bound.h"
#include "driver/runs/runs.h"
#include "driver/runs/yardstick.h"
#include "isa/program/steering.h"

namespace cubesim {

namespace {

Finished run_set_up(const Program& program, const Setup& setup, const RunRequest& request,
                    const ViewRequest& views) {
  BoundProgram bound = bind_arguments(program, setup, request);
  bool is_first_launch = true;  // a later one is only for its values
  const auto launch = [&](ArgumentMemory& memory, const Setup& how, const ViewRequest& shown,
                          const LaunchOptions& options) {
    Finished launched = launch_program(bound.call, memory, how, shown, options);
    if (std::exchange(is_first_launch, false) && how.values)
      add_cure(launched.report, bound.call, memory, how);
    return launched;
  };
  const auto with_blocks = [&](int64_t blocks) {
    RunRequest changed = request;
    changed.blocks = blocks;
    return run_set_up(program, setup.timing_only(), changed, {}).report;
  };
  const std::optional<Steering> steering = find_steering(program);
  return run_bound(bound, setup, request, views,
                   {.launch = launch,
                    .dependence_on_values = steering ? std::optional(steering->text()) : std::nullopt,
                    .with_blocks = with_blocks,
                    .is_one_interpreted_program = true});
}

}  // namespace

Finished run_program(const Program& program, const SimulationRequest& simulation, const RunRequest& request,
                     const ViewRequest& views) {
  const Setup setup(simulation, program.chip);
  Finished finished = run_set_up(program, setup, request, views);
  if (setup.stands_alone) add_yardstick(finished.report, setup);
  finished.named_chip = program.chip;
  emit_program(program, request, views.files);
  return finished;
}

}  // namespace cubesim
