#pragma once

#include "sim/checks/findings.h"

namespace cubesim {

// What comes of a launch.
struct Outcome {
  Cycles cycles;
  std::vector<Finding> findings;  // symptoms and repeats too
  bool finished = true;           // false after a deadlock
  std::set<FindingKind> kinds_let_pass;
};

}  // namespace cubesim
