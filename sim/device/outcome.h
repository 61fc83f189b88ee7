#pragma once

#include "sim/checks/findings.h"
#include "sim/events/moment.h"

namespace cubesim {

// What comes of a launch.
struct Outcome {
  Cycles cycles;
  std::vector<Finding> findings;  // symptoms and repeats too
  bool finished = true;           // false after a deadlock
  std::set<FindingKind> kinds_let_pass;
  CriticalPath critical_path;  // if the launch asked for it
};

}  // namespace cubesim
