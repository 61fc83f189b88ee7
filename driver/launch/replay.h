// Times the start of one launch on several chips. Its instructions are worked out once, and then replayed.
#pragma once

#include "driver/launch/setup.h"
#include "driver/tensors/argument_memory.h"
#include "traces/report.h"

namespace cubesim {

struct Replays {
  struct Variant {
    const Chip* chip;       // differs from the setup's only in its timing
    bool as_first = false;  // its cycles are known to be those of the first variant
  };

  int64_t instructions = 0;  // of each kernel
  std::vector<Variant> variants;
  // The answer: for each variant, a report with only its cycles, its launch and its pipes.
  std::vector<Report> reports;
};

void replay(const Launch& launch, ArgumentMemory& memory, const Setup& setup, Replays& replays);

}  // namespace cubesim
