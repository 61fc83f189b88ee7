#pragma once

#include "isa/op/op.h"
#include "models/chip.h"

namespace cubesim {

// Refuses an instruction whose route, types or layouts the chip lacks. Only what is constant at a site is
// read, so a source asks this once for each site.
void require_support(const Chip& chip, const Op& op);

}  // namespace cubesim
