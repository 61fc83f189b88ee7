// What the `args` of one launch of a chain mean for its program.
#pragma once

#include <map>

#include "driver/chains/chain_file.h"
#include "driver/programs/binding.h"

namespace cubesim {

// With the constants that the launch overrides.
Program read_step_program(const Chain& chain, const Chain::Step& step, const ChipRequest& chip);

struct StepArguments {
  RunRequest request;                // the blocks, and the scalars as the last task has them
  std::map<size_t, size_t> buffers;  // the chain's, by argument
  std::map<size_t, Expr> by_task;    // the scalars that `each` gives
};
// Also refuses a program whose tasks would not be independent.
StepArguments step_arguments(const Chain& chain, const Chain::Step& step, const Program& program);

}  // namespace cubesim
