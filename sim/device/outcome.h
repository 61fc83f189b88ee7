#pragma once

#include "sim/checks/findings.h"

namespace cubesim {

// What comes of a launch.
struct Outcome {
  Cycles cycles;
  std::vector<Finding> findings;
  bool finished = true;  // false after a deadlock
};

}  // namespace cubesim
