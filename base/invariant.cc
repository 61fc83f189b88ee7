#include "base/invariant.h"

#include <fmt/core.h>

#include <filesystem>

namespace cubesim {

void broken_invariant(std::string_view what, const char* file, int line) {
  throw BrokenInvariant(fmt::format(
      "this is a bug in cubesim, not in your input: at {}:{} it should hold that {}. Please report it, "
      "with the command and its files",
      std::filesystem::path(file).filename().string(), line, what));
}

}  // namespace cubesim
