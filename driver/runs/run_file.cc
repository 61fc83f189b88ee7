#include "driver/cxx/compile.h"
#include "driver/launch/output_paths.h"
#include "driver/programs/binding.h"
#include "driver/runs/runs.h"

namespace cubesim {

Finished run_file(const std::string& path, const SimulationRequest& simulation, const RunRequest& request,
                  const ViewRequest& views, InputFiles inputs, CxxOutput output) {
  if (is_chain(path))
    return run_chain(read_chain(path), simulation, request, views, std::move(inputs), output);
  if (is_cxx(path)) return run_cxx(path, simulation, request, views, std::move(inputs), output);
  const Program program = read_program(path, request, simulation.chip);
  inputs.add_program(path, program.chip);
  check_output_paths(views.files, inputs, {.program = &program});
  return run_program(program, simulation, request, views);
}

}  // namespace cubesim
