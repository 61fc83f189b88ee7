// The tokens of preprocessed C++, as far as finding kernels and launches needs them.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cubesim {

// A word, a number, a literal, "::", "->" or any other single character.
struct CxxToken {
  std::string_view text;  // within the source
  const std::string* file;
  int line;

  bool operator==(std::string_view other) const { return text == other; }
  bool is_word() const;
};

struct CxxTokens {
  std::vector<CxxToken> tokens;  // none from the system's headers
  std::set<std::string> files;   // that the line markers name, but for those headers
};
// `source` must outlive the result.
CxxTokens tokenise_cxx(std::string_view source);

}  // namespace cubesim
