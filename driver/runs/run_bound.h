// What the runs of a program and of a chain share: the data, the comparison and the saved buffers.
#pragma once

#include "driver/launch/launch_program.h"
#include "driver/programs/binding.h"

namespace cubesim {

struct Simulation {
  // It may be called again, on other data.
  std::function<Finished(ArgumentMemory&, const Setup&, const ViewRequest&, const LaunchOptions&)> launch;
  // Why it cannot be timed without values, if it cannot.
  std::optional<std::string> dependence_on_values;
  // Times the same run with so many blocks, if it takes `--blocks`.
  std::function<Report(int64_t)> with_blocks;
  bool is_one_interpreted_program = false;

  bool is_steered() const { return dependence_on_values.has_value(); }
};

Finished run_bound(BoundProgram& bound, Setup setup, const RunRequest& request, const ViewRequest& views,
                   const Simulation& simulation);

}  // namespace cubesim
