// What the fixpipe carries out of L0C.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

// A tmov from an acc tile.
void read_sums_to_tile(Reader& reader, Operation& op);

}  // namespace cubesim::pto
