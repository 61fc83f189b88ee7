#include "driver/launch/argument_index.h"

#include "base/error.h"
#include "base/text.h"

namespace cubesim {

size_t argument_index(const Program& program, const std::string& name_or_position) {
  if (const auto index =
          program.find_argument(name_or_position.substr(name_or_position.starts_with('%') ? 1 : 0)))
    return *index;
  if (const auto position = to_integer(name_or_position);
      position && *position >= 0 && *position < std::ssize(program.arguments))
    return *position;
  std::vector<std::string> names;
  for (const Argument& argument : program.arguments) names.push_back(argument.name);
  fail("{} has no argument '{}'; use one of {}, or a position from 0", program.file, name_or_position,
       join(names));
}

}  // namespace cubesim
