// Another program, such as the compiler. No shell sees its arguments, so users' text in them stays text.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

namespace cubesim {

class Tool {
 public:
  // Looks for `command[0]` on the PATH. `package` is what to install if it is not there.
  Tool(const std::vector<std::string>& command, std::string_view package);
  Tool(const Tool&) = delete;
  Tool& operator=(const Tool&) = delete;
  ~Tool();

  void write(std::string_view text) const;
  // Of its output and its errors together. Nothing at their end.
  std::optional<std::string> read_line();
  // Reads the rest, and says whether the program succeeded.
  bool finish(std::string& output);

 private:
  int process_ = 0;
  std::FILE* stream_ = nullptr;
};

// The full path of a program on the PATH.
std::string find_tool(const std::string& name, std::string_view package);

}  // namespace cubesim
