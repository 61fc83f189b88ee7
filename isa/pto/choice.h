// Values that a branch or a loop chooses at run time. A view or a tile is then one with run-time fields.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

// The same value, safe to work out even where the code that made it has not run.
Value held(Reader& reader, Value value);
Value chosen(Reader& reader, const Expr& condition, const Value& first, const Value& second);

// A copy whose fields are variables, which `hand_on` sets for the loop's next trip.
Value carried(Reader& reader, const Value& initial);
void hand_on(Reader& reader, const std::vector<Value>& variables, const std::vector<Value>& next);

}  // namespace cubesim::pto
