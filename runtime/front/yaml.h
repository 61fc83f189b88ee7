// yaml-cpp with our way of complaining.
#pragma once

#include <yaml-cpp/yaml.h>

#include <set>

#include "base/error.h"
#include "base/files.h"

namespace cubesim {

// Refuses, with `line` set to the place, a second document that is not empty, deep nesting, and a document
// that its aliases make larger than `room`.
YAML::Node load_only_document(const std::string& text, Bytes room, int& line);

// Runs `read` on the parsed text. Whatever goes wrong is reported at the file and, where known, the line.
template <class Read>
auto read_yaml(const std::string& text, const std::string& file, Read&& read, Bytes room = kMaxTextFile) {
  int line = 1;
  try {
    return read(load_only_document(text, room, line), line);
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
