#pragma once

#include "isa/pto/mlir.h"
#include "runtime/front/xla/dot.h"

namespace cubesim {

bool is_dot(const MlirOperation& op);
Dot read_dot(const MlirOperation& op);

}  // namespace cubesim
