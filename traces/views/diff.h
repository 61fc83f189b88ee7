// What changed between two stored reports or sweeps.
#pragma once

#include <map>

#include "traces/json.h"

namespace cubesim {

// A value that one side lacks is null.
struct Change {
  std::string key;
  Json before, after;
};

struct Difference {
  // One of the files, with its values under dotted keys.
  struct Side {
    std::string path;
    std::map<std::string, Json> values;
  };
  Side before, after;
  std::vector<Change> times;    // of the whole
  std::vector<Change> figures;  // the largest changes first
  std::vector<Change> words;
};

Difference difference_of(const std::string& before_path, const std::string& after_path);
std::string diff_text(const Difference& difference);
std::string diff_html(const Difference& difference);

}  // namespace cubesim
