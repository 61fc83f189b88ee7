// Checks one instruction, as it is fetched, against the buffers' sizes, the chip's fields and its own
// definition.
#pragma once

#include "sim/checks/context.h"

namespace cubesim {

// Records what is wrong, and says whether the instruction can be carried out.
Admission check_op(const Issued& op, const CoreId& core, const CheckContext& context);

}  // namespace cubesim
