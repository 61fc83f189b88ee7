// The protobuf form of a program.
#pragma once

#include "isa/program/program.h"

namespace cubesim {

std::string encode_program(const Program& program);
Program decode_program(const std::string& bytes, const std::string& file);

}  // namespace cubesim
