// A number of steps that code is certain to take, so that a run past the limit is refused before it is made.
#pragma once

#include "sim/interpreter/code.h"

namespace cubesim {

struct LeastSteps {
  double count = 0;
  int line = 0;  // of the loop that takes the most
};

// For any one of `blocks` blocks of any task, on any of its `subblocks` cores.
LeastSteps least_steps_of_block(const Code& code, int64_t blocks, int64_t subblocks, int64_t tasks);
// For the loop whose head is the step at `head`, entered with these registers.
LeastSteps least_steps_of_loop(const Code& code, size_t head, const std::vector<int64_t>& registers);

[[noreturn]] void refuse_steps(const std::string& file, const LeastSteps& steps, int64_t limit);

}  // namespace cubesim
