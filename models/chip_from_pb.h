#pragma once

#include "models/chip.h"
#include "models/chip.pb.h"

namespace cubesim {

// `fields` is complete and within its bounds.
Chip chip_from_pb(const pb::Chip& fields);

}  // namespace cubesim
