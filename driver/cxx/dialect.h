// The checks give their advice in the words of tile programs. This gives it in those of the user's file.
#pragma once

#include "sim/compiled/call_sites.h"

namespace cubesim {

std::string in_dialect(std::string message, Dialect dialect);

}  // namespace cubesim
