// The two verbs that make a single run.
#include "driver/cxx/compile.h"
#include "driver/launch/outputs.h"
#include "driver/runs/runs.h"
#include "driver/verbs/verbs.h"

namespace cubesim {

Finished run_verb(const std::string& program_path, const Options& options, Outputs outputs) {
  ViewRequest views = view_request(options);
  views.returns_outputs = outputs == Outputs::kReturned;
  const RunRequest request = run_request(options);
  SimulationRequest simulation = simulation_request(options);
  simulation.stands_alone = true;
  if (!is_cxx(program_path) && !is_chain(program_path)) refuse_cxx_options(program_path, request.cxx);
  Finished finished =
      run_file(program_path, simulation, request, views, InputFiles(options), CxxOutput::kPassedThrough);
  write_views(finished, views.files);
  return finished;
}

Finished matmul_verb(const Options& options) {
  const ViewRequest views = view_request(options);
  check_output_paths(views.files, InputFiles(options));
  Setup setup(simulation_request(options));
  setup.stands_alone = true;
  const Operation operation = matmul_operation(matmul_request(options), setup);
  Finished finished = run_operation(operation, setup, lowering_request(options), views);
  write_views(finished, views.files);
  return finished;
}

}  // namespace cubesim
