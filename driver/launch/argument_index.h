#pragma once

#include "isa/program/program.h"

namespace cubesim {

// Users name an argument as `c`, as `%c`, or by its position from 0.
size_t argument_index(const Program& program, const std::string& name_or_position);

}  // namespace cubesim
