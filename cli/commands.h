#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cubesim {

// Runs the command line, without the program's name, and returns the exit status.
int run_command_line(const std::vector<std::string>& arguments);

// What `work` returns. If it throws, this tells the user why and gives the status for that kind of failure.
int exit_status_of(const std::function<int()>& work, const std::vector<std::string>& arguments);

}  // namespace cubesim
