// An operation's lossy choices: making narrow operands from wide ones, and measuring what the result lost.
#pragma once

#include "driver/operations/operation.h"

namespace cubesim {

// Gives an operand and its scales their data, from the wide operand.
void quantise(const Operation& operation, MatmulSide side, const Setup& setup, OperandData& data);

// After the launch. It adds to `data.quantisation` if an operand was quantised or rounded, if the cube rounds
// f32, or if the sums or the result are a narrower float than the operands.
void measure_losses(const Operation& operation, const Setup& setup, OperandData& data);

}  // namespace cubesim
