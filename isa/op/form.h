#pragma once

#include "isa/op/op.h"

namespace cubesim {

// Refuses an instruction that no chip could run: a missing operand, a space or a type that it does not take.
// Only what is constant at a site is read, and layouts may still be kNative.
void check_form(const Op& op);

}  // namespace cubesim
