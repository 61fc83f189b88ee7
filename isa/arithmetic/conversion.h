// The fixpipe's conversion, which stores and the vector unit's cast share: ReLU, scale, rounding and atomics.
#pragma once

#include "isa/op/memories.h"
#include "isa/op/op.h"

namespace cubesim {

// From `a` to `out`, as the op's settings say.
void convert_tile(const Op& op, const Memories& memories);
// False where a copy of the codes would do.
bool changes_values(const Op& op);

}  // namespace cubesim
