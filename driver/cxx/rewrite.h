// Turns the vendor's additions to C++ into plain C++. It works on preprocessed text, so it meets launches in
// headers and macros and none in comments, and it keeps every line where it is.
#pragma once

#include <optional>

#include "driver/cxx/definitions.h"

namespace cubesim {

struct Rewritten {
  std::string text;
  std::vector<Definition> definitions;  // kernels, extern "C" functions, main and `wanted`
  std::set<std::string> files;          // that it was made from, but for the system's headers
};

// The text ends by listing the functions that --kernel may name: kernels and extern "C" functions that are
// not templates or overloaded, under their full names, and `wanted`, under that spelling.
Rewritten rewrite_cxx(std::string_view preprocessed, const std::optional<std::string>& wanted = std::nullopt);

}  // namespace cubesim
