// Translates one func.func into a program's arguments and kernel.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

// `enclosing` are the modules around it.
void read_function(Reader& reader, const MlirOperation& function,
                   const std::vector<MlirOperation>& enclosing);

}  // namespace cubesim::pto
