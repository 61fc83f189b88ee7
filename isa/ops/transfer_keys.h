// The settings of transfers that the checks read too.
#pragma once

#include "isa/op/keys.h"

namespace cubesim {

// The move brings only some fractals of a tile, so its shape says nothing about that tile's.
inline constexpr Attr kStrip{"strip"};

}  // namespace cubesim
