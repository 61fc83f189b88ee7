// The operands and settings of the vector unit's instructions. docs/vector.md says what each means.
#pragma once

#include "isa/op/keys.h"
#include "isa/vector/elementwise.h"
#include "isa/vector/rounding.h"

namespace cubesim {

enum class Pad : uint8_t { kZero, kLargest, kSmallest };
inline const std::vector<std::string> kPadNames = {"zero", "max", "min"};

namespace vector_role {
inline constexpr Role kC{"c"}, kD{"d"}, kIndex{"index"}, kMask{"mask"}, kScratch2{"scratch2"};
}  // namespace vector_role

namespace vector_attr {
inline constexpr Attr kN{"n"}, kTyped{"typed"}, kReverse{"reverse"};
inline constexpr Attr kLanes{"lanes"}, kLanesHigh{"lanes_high"};
inline constexpr Attr kOutStride{"out_stride"}, kAStride{"a_stride"}, kBStride{"b_stride"},
    kCStride{"c_stride"};
inline constexpr Attr kARows{"a_rows"}, kACols{"a_cols"}, kBRows{"b_rows"}, kBCols{"b_cols"},
    kCCols{"c_cols"}, kDCols{"d_cols"};
inline constexpr Attr kRound{"round", kRoundingNames}, kTest{"test", kComparisonNames},
    kPad{"pad", kPadNames};
inline constexpr Attr kTree{"tree"}, kDescending{"descending"}, kDiagonal{"diagonal"}, kUpper{"upper"};
inline constexpr Attr kPattern{"pattern"}, kByRows{"by_rows"}, kElements{"elements"};
inline constexpr Attr kRun{"run"}, kExhausted{"exhausted"};
}  // namespace vector_attr

}  // namespace cubesim
