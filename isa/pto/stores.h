// What the fixpipe carries out of L0C.
#pragma once

#include "isa/pto/views.h"

namespace cubesim::pto {

// A tmov from an acc tile.
void read_sums_to_tile(Reader& reader, Operation& op);
// A textract or a tinsert from one: so much of it, from `from` on, goes to `to` in the other tile.
void read_part_of_sums(Reader& reader, Operation& op, const Extents& from, const Extents& to,
                       const Extents& moved);

Operand sums_operand(Reader& reader, const TileHandle& sums, bool packs);

// How sums are shared between the two vector cores.
enum class Split : uint8_t { kNone, kRows, kColumns };
// Adds a fixpipe, or the two that give each vector core its half.
void add_split(Reader& reader, Instruction whole, Split split);

}  // namespace cubesim::pto
