#pragma once

#include "isa/op/keys.h"

namespace cubesim {

// A transfer goes straight to or from HBM, and leaves L2 as it is. It changes no value.
inline constexpr Attr kBypassL2{"bypass_l2"};

}  // namespace cubesim
