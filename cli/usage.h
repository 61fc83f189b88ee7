// The commands, their help, and reading their flags.
#pragma once

#include "driver/options/options.h"

namespace cubesim {

struct Command {
  std::string name;
  Verb verb;
  std::string operands;
  size_t least_operands, most_operands;
  std::string summary;
  std::vector<std::string> examples;
};

const Command& find_command(const std::string& name);
std::string general_help();
std::string command_help(const Command& command);

struct Invocation {
  Options options;
  std::vector<std::string> operands;
};
Invocation parse_arguments(const Command& command, const std::vector<std::string>& arguments);

}  // namespace cubesim
