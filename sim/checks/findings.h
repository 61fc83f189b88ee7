// What is wrong with a kernel. The same mistake, met again, only raises a count.
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "sim/stream/source.h"

namespace cubesim {

// The way that a flag goes, or should.
struct PipePair {
  Pipe from, to;

  bool operator==(const PipePair&) const = default;
};

struct Finding {
  FindingKind kind;
  Severity severity;
  std::vector<Place> places;
  std::string message;
  int64_t count = 1;
  std::optional<PipePair> pipes;  // findings with the same are about one flag, or the lack of one
  std::optional<Place> root;      // of a deadlock: the wait that holds up the others
};

class Findings {
 public:
  // `describe` runs only the first time.
  template <class Describe>
  void add(FindingKind kind, Severity severity, std::vector<Place> places, Describe&& describe,
           std::optional<PipePair> pipes = std::nullopt, std::optional<Place> root = std::nullopt) {
    ++occurrences_;
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    const auto [entry, is_new] = positions_.try_emplace({kind, severity, places}, list_.size());
    if (is_new) {
      list_.push_back({kind, severity, std::move(places), describe(), 1, pipes, std::move(root)});
    } else {
      ++list_[entry->second].count;
    }
  }

  int64_t occurrences() const { return occurrences_; }

  // For what is harmless, but was a finding in an earlier release: users' suites may still expect it.
  void let_pass(FindingKind kind) { let_pass_.insert(kind); }
  const std::set<FindingKind>& kinds_let_pass() const { return let_pass_; }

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
  int64_t occurrences_ = 0;
  std::set<FindingKind> let_pass_;
};

}  // namespace cubesim
