#pragma once

#include "isa/op/pipe.h"
#include "isa/pto/operation.h"

namespace cubesim::pto {

// The one pipe that the operation names, itself or by a class of operations.
Pipe named_pipe(Operation& op);

}  // namespace cubesim::pto
