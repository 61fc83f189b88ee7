#include "driver/chains/launch_chain.h"
#include "driver/expect/expected_file.h"
#include "driver/launch/output_paths.h"
#include "driver/runs/isolated.h"
#include "driver/runs/run_bound.h"

namespace cubesim {
namespace {

void refuse_flags_for_one_program(const RunRequest& request, const ViewRequest& views) {
  if (request.blocks) fail("--blocks is for one program; in a chain, give each launch its `blocks:`");
  if (request.kernel) fail("--kernel is for one program; in a chain, give each launch its `kernel:`");
  if (!request.cxx.sources.empty()) fail("a chain names its own files; drop {}", request.cxx.sources[0]);
  if (!request.cxx.main_arguments.empty())
    fail("a chain has no main to take '{}'; drop it", request.cxx.main_arguments[0]);
  if (views.files.emit) fail("--emit saves one program, and this is a chain; drop it");
}

Finished run_chain_here(const Chain& chain, const SimulationRequest& simulation, const RunRequest& request,
                        const ViewRequest& views, InputFiles& inputs) {
  const std::string named_chip = chip_named_by(chain, simulation.chip);
  Setup setup(simulation, named_chip);
  ChipRequest chip = simulation.chip;
  if (!chip.name && !named_chip.empty()) chip.name = named_chip;
  BoundChain bound(chain, chip, setup, request);

  add_inputs(chain, inputs);
  for (const BoundChain::Step& step : bound.steps()) {
    inputs.add_chip(step.program.chip);
    if (step.code) step.code->add_inputs(inputs);
  }
  check_output_paths(views.files, inputs, {.program = &bound.program()});

  const std::optional<std::string> dependence = bound.dependence_on_values();
  if (dependence && setup.warm_l2)
    fail("{}: the timing depends on values that the chain computes: {}; drop --l2 warm", chain.file,
         *dependence);
  const auto launch = [&](ArgumentMemory& memory, const Setup& how, const ViewRequest& shown,
                          const LaunchOptions& options) {
    return launch_chain(bound, memory, how, shown, options);
  };
  Finished finished =
      run_bound(bound.bound(), setup, request, views, {.launch = launch, .dependence_on_values = dependence});
  finished.named_chip = named_chip;
  const auto is_expression = [](const OperandAssignment& expected) { return !names_data(expected.value); };
  if (finished.report.verification().mismatches() > 0 && std::ranges::any_of(request.expected, is_expression))
    finished.report.add_notes("an --expect expression sees the buffers as they were before the first launch");
  return finished;
}

}  // namespace

Finished run_chain(const Chain& chain, const SimulationRequest& simulation, const RunRequest& request,
                   const ViewRequest& views, InputFiles inputs, CxxOutput output) {
  refuse_flags_for_one_program(request, views);
  const auto run = [&] { return run_chain_here(chain, simulation, request, views, inputs); };
  return has_cxx(chain) ? run_isolated(chain.file, views, output, run) : run();
}

}  // namespace cubesim
