#pragma once

#include "driver/expect/selection.h"

namespace cubesim {

// Binds an expectation's names to arguments, and checks its shapes by NumPy's rules. The formula's tensors
// are the arguments' positions.
Formula formula_of(const ExpectationText& text, const BoundShapes& bound);

// The arguments that it reads.
std::set<size_t> operands_of(const Formula& formula);

}  // namespace cubesim
