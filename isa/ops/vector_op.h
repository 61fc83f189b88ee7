// What the vector unit's instructions share.
#pragma once

#include "isa/op/op_def.h"

namespace cubesim {

// An instruction from UB to UB with one source, to which the caller adds what is its own.
OpDef vector_op(std::string name, Flow flow, CostClass cost, void (*execute)(const Op&, const Memories&));

// Each source of another type than the destination's adds a conversion.
Cost vector_cost(const Op& op, const CoreSpec& core, CostClass cost);

// Each extent of a source equals the destination's, or the one that repeats is 1.
bool extents_fit(const Op& op, Diagnostics& diagnostics);

}  // namespace cubesim
