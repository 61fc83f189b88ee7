// Translates one func.func into a program's arguments, and the code of one kind of core.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

// The second of two functions that are launched together shares the first one's arguments, by position.
void read_function(Reader& reader, const Function& function, bool shares_arguments);
// Once all are read.
void settle_sizes(Program& program, const std::set<size_t>& dynamic_arguments);

// Each is `%name : type`.
std::vector<Tokens> parameters_of(const Function& function);

}  // namespace cubesim::pto
