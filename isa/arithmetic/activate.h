#pragma once

#include "isa/numbers/activation.h"

namespace cubesim {

// The vector unit's activations. docs/operations.md gives the meaning of p and q for each.
double activate(Activation function, double x, double p, double q);

}  // namespace cubesim
