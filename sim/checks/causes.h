// Makes a launch's findings few: one for each mistake, and none for what only follows from one.
#pragma once

#include "sim/checks/findings.h"

namespace cubesim {

// Errors stay first. Nothing is taken out unless a finding that is at least as severe tells of its cause.
std::vector<Finding> causes_of(std::vector<Finding> findings);

}  // namespace cubesim
