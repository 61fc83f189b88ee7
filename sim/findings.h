// What is wrong with a kernel. The same mistake, met again, only raises a count.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace cubesim {

enum class Severity : uint8_t { kWarning, kError };

struct Finding {
  std::string kind;
  Severity severity;
  std::vector<int> lines;
  std::string message;
  int64_t count = 1;
};

class Findings {
 public:
  // `describe` runs only the first time.
  template <class Describe>
  void add(std::string_view kind, Severity severity, std::vector<int> lines, Describe&& describe) {
    std::ranges::sort(lines);
    lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
    const auto [entry, is_new] = places_.try_emplace({std::string(kind), severity, lines}, list_.size());
    if (is_new) {
      list_.push_back({std::string(kind), severity, std::move(lines), describe()});
    } else {
      ++list_[entry->second].count;
    }
  }

  // Errors first, then in the order met.
  std::vector<Finding> sorted() const {
    std::vector<Finding> findings = list_;
    std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
    return findings;
  }

 private:
  std::map<std::tuple<std::string, Severity, std::vector<int>>, size_t> places_;
  std::vector<Finding> list_;
};

}  // namespace cubesim
