// For instructions that move single elements about. Their trace says where each goes, so carrying it out is
// their effect, and the two cannot disagree.
#pragma once

#include "isa/op/op_def.h"

namespace cubesim {

// Copies each element of a data source that the definition's trace names. Other elements become 0.
void execute_trace(const Op& op, const Memories& memories);

// A window's elements, row by row.
std::vector<int64_t> read_integers(const Memories& memories, const Tile& tile);
std::vector<float> read_floats(const Memories& memories, const Tile& tile);

}  // namespace cubesim
