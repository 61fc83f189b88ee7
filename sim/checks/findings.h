// What is wrong with a kernel. The same mistake, met again, only raises a count.
#pragma once

#include <algorithm>
#include <map>

#include "sim/stream/source.h"

namespace cubesim {

struct Finding {
  FindingKind kind;
  Severity severity;
  std::vector<Place> places;
  std::string message;
  int64_t count = 1;
};

class Findings {
 public:
  // `describe` runs only the first time.
  template <class Describe>
  void add(FindingKind kind, Severity severity, std::vector<Place> places, Describe&& describe) {
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    const auto [entry, is_new] = positions_.try_emplace({kind, severity, places}, list_.size());
    if (is_new) {
      list_.push_back({kind, severity, std::move(places), describe()});
    } else {
      ++list_[entry->second].count;
    }
  }

  // Errors first, then in the order met.
  std::vector<Finding> sorted() const {
    std::vector<Finding> findings = list_;
    std::stable_partition(findings.begin(), findings.end(),
                          [](const Finding& one) { return one.severity == Severity::kError; });
    return findings;
  }

 private:
  std::map<std::tuple<FindingKind, Severity, std::vector<Place>>, size_t> positions_;
  std::vector<Finding> list_;
};

}  // namespace cubesim
