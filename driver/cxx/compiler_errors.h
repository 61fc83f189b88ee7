// What clang and the linker print, cut down to the user's lines.
#pragma once

#include <set>
#include <string>

namespace cubesim {

// Throws a Refusal where the first error is an interface that cubesim lacks.
[[noreturn]] void fail_to_compile(const std::string& output, const std::string& file,
                                  const std::string& own_headers);
// The file's own #define would silently win over -D.
void refuse_overridden_defines(const std::string& output);
std::set<std::string> undefined_symbols(const std::string& output);

}  // namespace cubesim
