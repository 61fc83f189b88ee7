// Reading a program, and binding its arguments as a RunRequest asks.
#pragma once

#include "driver/launch/argument_index.h"
#include "driver/launch/setup.h"
#include "driver/tensors/source.h"

namespace cubesim {

// By the extension. If the request names a kernel, only that one is kept. Its arguments override `const`s.
Program read_program(const std::string& path, const RunRequest& request, const ChipRequest& chip);

struct BoundProgram {
  ProgramCall call;
  std::vector<Shape> shapes;
  std::vector<std::optional<Source>> sources;
  Notes notes;
};
// Sets the scalars and the sizes.
BoundProgram bind_arguments(const Program& program, const Setup& setup, const RunRequest& request);

}  // namespace cubesim
