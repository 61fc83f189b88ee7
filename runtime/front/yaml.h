// yaml-cpp with our way of complaining.
#pragma once

#include <yaml-cpp/yaml.h>

#include "base/error.h"

namespace cubesim {

// Runs `read` on the parsed text. Whatever goes wrong is reported at the file and, where known, the line.
template <class Read>
auto read_yaml(const std::string& text, const std::string& file, Read&& read) {
  int line = 1;
  try {
    return read(YAML::Load(text), line);
  } catch (const YAML::Exception& error) {
    fail("{}:{}: {}; {}", file, error.mark.is_null() ? line : error.mark.line + 1, error.msg,
         text.find("\n\t") == std::string::npos ? "check the YAML here" : "indent with spaces, not tabs");
  } catch (const InputError& error) {
    fail("{}:{}: {}", file, line, error.what());
  }
}

inline int line_of(const YAML::Node& node) { return node.Mark().line + 1; }

}  // namespace cubesim
