#pragma once

#include "isa/op.h"
#include "models/chip.h"

namespace cubesim {

// Refuses an instruction whose types, layouts or paths the chip lacks. Only its constant fields are read.
void require_support(const Chip& chip, const Op& op);

}  // namespace cubesim
