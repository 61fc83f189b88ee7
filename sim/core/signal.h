#pragma once

#include "sim/events/clock.h"
#include "sim/events/events.h"

namespace cubesim {

// What one pipe hands to another that waits for it: a time, and all that is known to be finished by then.
struct Signal {
  Moment moment;
  Clock clock;
  const Site* site = nullptr;  // of the instruction that sent it
  Pipe pipe = Pipe::kScalar;
  int core = 0;
};

}  // namespace cubesim
