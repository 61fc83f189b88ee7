// Older files have cube and vector operations in one body, and pass data through GM with nothing but program
// order.
#pragma once

#include "isa/program/program.h"

namespace cubesim::pto {

// Both sections come with the whole body. Each keeps its own instructions, and the cores take turns wherever
// they could meet in GM. Unless the body tells its vector cores apart, only the first does any work.
void share_out(Kernel& kernel, const std::string& file, bool asks_for_subblock);

}  // namespace cubesim::pto
