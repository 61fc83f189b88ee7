#pragma once

#include <map>

#include "runtime/front/xla/dot.h"
#include "runtime/front/xla/hlo_instruction.h"

namespace cubesim {

// A dot, a scaled-dot or a cuBLAS call.
bool is_dot(const HloInstruction& instruction);
// `defined` has the instructions of its computation, by name.
Dot read_dot(const HloInstruction& instruction, const std::map<std::string, const HloInstruction*>& defined);

}  // namespace cubesim
