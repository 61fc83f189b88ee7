#pragma once

#include <string>
#include <vector>

namespace cubesim {

// Runs the command line, without the program's name, and returns the exit status.
int run_command_line(const std::vector<std::string>& arguments);

}  // namespace cubesim
