// Reads .pto, the MLIR text that PyPTO and pto-dsl emit. docs/pto.md says what it takes.
#pragma once

#include "isa/op/core_spec.h"
#include "isa/program/program.h"

namespace cubesim {

// The chip that the kernel will run on, given the one that its file names, if any. The assembler's plan for
// memory and the meaning of some operations depend on it.
using ChipFor = std::function<CoreSpec(const std::string& named)>;

// `function` may be empty if the file has only one kernel.
Program parse_pto(std::string text, const std::string& file, const std::string& function,
                  const ChipFor& chip_for);

}  // namespace cubesim
