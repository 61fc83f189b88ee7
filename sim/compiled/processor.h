// What a signal handler needs to know about the host's processor.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace cubesim {

uintptr_t instruction_address(const ucontext_t& state);

// Finishes an integer division that trapped, with a quotient of 0 and the dividend as its remainder, as Arm's
// processors do without trapping. False if the instruction is not one.
bool step_over_division(ucontext_t& state);

}  // namespace cubesim
