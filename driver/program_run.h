// Reading a program, and binding its arguments from `run`'s options.
#pragma once

#include "driver/profiler.h"
#include "driver/tensors/source.h"

namespace cubesim {

// By the extension. With --kernel, only that one is kept.
Program read_program(const std::string& path, const Options& options);
size_t argument_index(const Program& program, const std::string& name_or_position);

struct BoundProgram {
  Launch launch;
  std::vector<Shape> shapes;
  std::vector<std::optional<Source>> sources;
  Notes notes;
};
// Sets the scalars and the sizes; the launch has no memory yet.
BoundProgram bind_arguments(const Program& program, const Setup& setup, const Options& options);

Finished run_program(const Program& program, const Options& options);

}  // namespace cubesim
