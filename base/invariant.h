// Checks on cubesim's own logic. Bad input is an InputError and a wrong kernel is a finding; neither comes
// here.
#pragma once

#include <stdexcept>
#include <string_view>

namespace cubesim {

// Its message says that the bug is ours, and where.
class BrokenInvariant : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

// Clang 14 has no std::source_location, but both compilers have these built-ins.
[[noreturn]] void broken_invariant(std::string_view what, const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE());

// `what` states what must hold. It is checked in every build.
inline void invariant(bool holds, std::string_view what, const char* file = __builtin_FILE(),
                      int line = __builtin_LINE()) {
  if (!holds) broken_invariant(what, file, line);
}

}  // namespace cubesim
