// The inner loops that widen an operand's codes, wherever they lie, for the loops of cube_kernel.h.
#pragma once

#include <vector>

#include "isa/arithmetic/cube_kernel.h"
#include "isa/numbers/dtype.h"

namespace cubesim {

// Rows of codes, in pieces of 16 that lie side by side. A piece starts at bytes + rows[r] + pieces[p].
struct CodeGrid {
  DType type = DType::kF32;
  const uint8_t* bytes = nullptr;
  std::vector<int64_t> rows, pieces;
};

// Piece p of row r goes to values + r * row_pitch + p * piece_pitch.
template <class Value>
struct ValueGrid {
  Value* values;
  int64_t row_pitch, piece_pitch;
};

// The grid is A if it is given A's scales, and B if B's.
void widen(const CodeGrid& from, const ValueGrid<float>& to, const BlockScales& scales = {});
void widen(const CodeGrid& from, const ValueGrid<double>& to);
// s8 and 4-bit values become s16; an FP4 counts steps of kFp4Step. Two that are neighbours along K
// share a word, so a piece of A takes 8 words, and two rows of B make one.
constexpr bool makes_pairs(DType type) { return type == DType::kS8 || bits_of(type) == 4; }
inline constexpr float kFp4Step = 0.25;
void pair_columns(const CodeGrid& from, const ValueGrid<int32_t>& to);
void pair_rows(const CodeGrid& from, const ValueGrid<int32_t>& to);

}  // namespace cubesim
