// Checks one issued instruction against the sizes of the buffers and the limits of the chip's fields.
#pragma once

#include "sim/core/interpreter.h"

namespace cubesim {

// Whether the tile's fields are small enough that its addresses can be worked out.
bool has_sane_fields(const Tile& tile);

// "f16[128, 64] at L1 byte 4096"
std::string describe(const Tile& tile, const Program& program);

// Records what is wrong. Returns false if the instruction cannot be carried out at all.
bool check_op(const Issued& op, const CoreId& core, const Chip& chip, const Launch& launch,
              Findings& findings);

}  // namespace cubesim
