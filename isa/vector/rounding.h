// Conversion between number formats, in every rounding mode. Each result is rounded once, from the exact
// value.
#pragma once

#include <string>
#include <vector>

#include "isa/vector/lines.h"

namespace cubesim {

enum class Rounding : uint8_t { kNearestEven, kNearestAway, kDown, kUp, kTowardZero, kOdd };
inline const std::vector<std::string> kRoundingNames = {"rint", "round", "floor", "ceil", "trunc", "odd"};

struct ConversionMode {
  Rounding rounding = Rounding::kNearestEven;
  // Otherwise an integer keeps its low bits, and a float overflows. NaN gives 0 in an integer or if it
  // clamps.
  bool clamps = false;
  bool to_whole = false;  // a float is rounded to a whole number
};

// `from` is either `out` itself or apart from it.
void convert_lanes(const Lines& from, ConversionMode mode, Extents extents, const Lines& out);
// At most kPiece of them.
void convert_floats(const float* values, int64_t count, DType to, ConversionMode mode, uint8_t* codes);

}  // namespace cubesim
