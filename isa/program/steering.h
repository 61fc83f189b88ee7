// Whether a program's path or its addresses depend on values that only computing its tiles would give.
#pragma once

#include "isa/program/program.h"

namespace cubesim {

struct Steering {
  int read_line = 0;        // of a read whose value is not known
  int use_line = 0;         // of a branch, a loop, an address or the like that this value can reach
  std::vector<bool> moves;  // for each argument, whether such a value can change which of its bytes are used

  // "line 9 depends on the value that line 7 reads"
  std::string text() const;
};

// What is read from UB is not known, nor what is read from an argument that the program writes or that
// `unknown` marks. Nothing, if all those are only data. The answer errs only towards finding a dependency.
std::optional<Steering> find_steering(const Program& program, const std::vector<bool>& unknown = {});

}  // namespace cubesim
