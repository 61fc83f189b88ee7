// Reads the cube subset of .pto, the MLIR text that PyPTO and pto-dsl emit. docs/validation.md lists the
// subset.
#pragma once

#include "isa/program/program.h"

namespace cubesim {

// `function` may be empty if the file has only one kernel.
Program parse_pto(std::string text, const std::string& file, const std::string& function);

}  // namespace cubesim
