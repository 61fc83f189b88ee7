// yaml-cpp with our way of complaining.
#pragma once

#include <yaml-cpp/yaml.h>

#include <set>

#include "base/error.h"

namespace cubesim {

struct SecondDocument {
  int line;
};
// Throws SecondDocument if anything but empty documents follows the first.
YAML::Node load_only_document(const std::string& text);

// Runs `read` on the parsed text. Whatever goes wrong is reported at the file and, where known, the line.
template <class Read>
auto read_yaml(const std::string& text, const std::string& file, Read&& read) {
  int line = 1;
  try {
    return read(load_only_document(text), line);
  } catch (const SecondDocument& second) {
    fail("{}:{}: a second YAML document starts here; merge it into the first, or give it a file of its own",
         file, second.line);
  } catch (const YAML::Exception& error) {
    fail("{}:{}: {}; {}", file, error.mark.is_null() ? line : error.mark.line + 1, error.msg,
         text.find("\n\t") == std::string::npos ? "check the YAML here" : "indent with spaces, not tabs");
  } catch (const InputError& error) {
    fail("{}:{}: {}", file, line, error.what());
  }
}

inline int line_of(const YAML::Node& node) { return node.Mark().line + 1; }

inline std::string word_of(const YAML::Node& node) {
  if (!node.IsScalar()) fail("a single value is needed here");
  return node.Scalar();
}

// Calls visit(key, value) with `line` set to the key's. Refuses a key that comes twice.
template <class Visit>
void for_each_entry(const YAML::Node& map, std::string_view what, int& line, Visit&& visit) {
  if (!map.IsMap()) fail("{} must be a map of `key: value` lines", what);
  std::set<std::string> seen;
  for (const auto& entry : map) {
    line = line_of(entry.first);
    const std::string key = word_of(entry.first);
    if (!seen.insert(key).second) fail("'{}' is given twice; remove one", key);
    visit(key, entry.second);
  }
}

}  // namespace cubesim
