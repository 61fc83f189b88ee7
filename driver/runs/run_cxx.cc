#include "driver/cxx/launch_cxx.h"
#include "driver/launch/output_paths.h"
#include "driver/runs/isolated.h"
#include "driver/runs/run_bound.h"
#include "driver/runs/runs.h"
#include "driver/runs/yardstick.h"
#include "driver/what_if/what_if.h"

namespace cubesim {
namespace {

void refuse_flags_for_a_kernel(const std::string& path, const RunRequest& request, const ViewRequest& views) {
  for (const auto& [given, flag] : {std::pair(!request.arguments.empty(), "--arg"),
                                    {request.blocks.has_value(), "--blocks"},
                                    {!request.expected.empty(), "--expect"},
                                    {!views.files.save.empty(), "--save"}}) {
    if (given)
      fail("{} has a main, which makes its own launches; drop {}, or name a kernel with --kernel", path,
           flag);
  }
}

Finished run_here(const std::string& path, const Setup& setup, const RunRequest& request,
                  const ViewRequest& views, InputFiles& inputs,
                  const std::function<Report(int64_t)>& with_blocks) {
  const std::unique_ptr<Machine> machine = machine_for(setup, request.cxx);
  const CxxProgram code(*machine, path, request);
  Program signature = signature_of(code, request);
  code.add_inputs(inputs);
  if (code.entry() == CxxProgram::Entry::kMain) {
    refuse_flags_for_a_kernel(path, request, views);
    check_output_paths(views.files, inputs);
    KeptLaunches kept(false);
    Finished finished =
        launch_main(code, signature, request.cxx, setup, views, setup.what_if ? &kept : nullptr);
    settle_status(finished.report, setup.strict);
    FieldTrials trials(kept, setup);
    if (setup.what_if) add_what_if(finished.report, trials, {});
    return finished;
  }
  if (!request.cxx.main_arguments.empty())
    fail("{}: no main is run to take '{}'; give a kernel's arguments with --arg", path,
         request.cxx.main_arguments[0]);
  check_output_paths(views.files, inputs, {.program = &signature});
  BoundCxx bound = bind_cxx(code, signature, setup, request);
  const auto launch = [&](ArgumentMemory& memory, const Setup& how, const ViewRequest& shown,
                          const LaunchOptions& options) {
    return launch_function(code, bound, memory, how, shown, options);
  };
  return run_bound(bound.bound, setup, request, views,
                   {.launch = launch,
                    .dependence_on_values = dependence_on_values(bound.survey),
                    .with_blocks = with_blocks});
}

}  // namespace

Finished run_cxx(const std::string& path, const SimulationRequest& simulation, const RunRequest& request,
                 const ViewRequest& views, InputFiles inputs, CxxOutput output) {
  if (views.files.emit) fail("--emit saves a tile program, and {} is C++; drop it", path);
  const Setup setup(simulation);
  if (setup.replays != nullptr)
    fail("{} is C++, which cannot be used to calibrate; give a tile program", path);
  const auto with_blocks = [&](int64_t blocks) {
    RunRequest changed = request;
    changed.blocks = blocks;
    const auto run = [&] { return run_here(path, setup.timing_only(), changed, {}, inputs, nullptr); };
    return run_isolated(path, {}, CxxOutput::kToStandardError, run).report;
  };
  Finished finished = run_isolated(
      path, views, output, [&] { return run_here(path, setup, request, views, inputs, with_blocks); });
  if (setup.stands_alone) add_yardstick(finished.report, setup);
  return finished;
}

}  // namespace cubesim
