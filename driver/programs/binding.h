// Reading a program, and binding its arguments as a RunRequest asks.
#pragma once

#include <map>
#include <set>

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
  std::vector<ArgumentUse> uses;
  Notes notes;
};

// What a chain gives one of its launches, by argument.
struct ChainedArguments {
  std::map<size_t, Source> buffers;
  std::set<size_t> computed;  // a launch so far writes their buffers
  int64_t tasks = 1;
  std::map<size_t, Expr> by_task;
};

// Sets the scalars and the sizes.
BoundProgram bind_arguments(const Program& program, const Setup& setup, const RunRequest& request,
                            const ChainedArguments* chained = nullptr);

}  // namespace cubesim
