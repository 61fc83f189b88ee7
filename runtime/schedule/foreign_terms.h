// A schedule as the settings of the libraries that real kernels are written in.
#pragma once

#include "runtime/schedule/tiling.h"

namespace cubesim {

// Each is a line of that library's code, with a comment on what it cannot say.
std::string in_pypto_terms(const Schedule& schedule, const Tiling& tiling);
std::string in_catlass_terms(const Schedule& schedule, const Tiling& tiling);

}  // namespace cubesim
