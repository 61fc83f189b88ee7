// The inner loops that widen an operand's codes, wherever they lie, for the loops of cube_kernel.h.
#pragma once

#include <vector>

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

// An MX operand's factors: A's are [rows][pieces / 2], and B's [rows / 32][16 * pieces].
struct BlockScales {
  const float* of_a = nullptr;
  const float* of_b = nullptr;
};

void widen(const CodeGrid& from, const ValueGrid<float>& to, const BlockScales& scales = {});
void widen(const CodeGrid& from, const ValueGrid<double>& to);
// Integers of at most 8 bits become s16, and two that are neighbours along K share a word. So a piece of A
// takes 8 words, and two rows of B make one.
void pair_columns(const CodeGrid& from, const ValueGrid<int32_t>& to);
void pair_rows(const CodeGrid& from, const ValueGrid<int32_t>& to);

}  // namespace cubesim
