// Work that runs users' code is done in a process of its own, so that nothing it does can harm the caller.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cubesim/error.h"

namespace cubesim {

// The child ended without an answer. The message says how: "was killed by signal 9 (Killed)".
class ChildLost : public InputError {
 public:
  using InputError::InputError;
};

// Returns what `work` returns, and throws what it throws. No process that it starts outlives this call, nor
// does a draft of any of `outputs`.
std::string in_child(const std::function<std::string()>& work, const std::vector<std::string>& outputs = {});

}  // namespace cubesim
