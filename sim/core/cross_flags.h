// Flags between cores: counters that rise when every sender of a scope has set them.
#pragma once

#include <deque>

#include "sim/core/flags.h"

namespace cubesim {

class CrossFlags {
 public:
  static constexpr size_t kCounterLimit = 15;

  CrossFlags(int groups, int vectors_per_core) : groups_(groups), vectors_(vectors_per_core) {}

  // Returns the cores whose counter rose.
  std::vector<int> set(const CoreId& sender, Scope scope, int id, Signal signal, Findings& findings);
  std::optional<Signal> take(int core, int id);
  void report_leftovers(Findings& findings) const;

 private:
  struct Parties {
    std::vector<int> senders, receivers;
    int id;
  };
  Parties parties_of(const CoreId& sender, Scope scope, int id) const;

  int groups_, vectors_;
  std::map<std::tuple<int, Scope, int>, std::deque<Signal>> unmatched_;  // by sender, scope and id
  std::map<std::pair<int, int>, std::deque<Signal>> counters_;           // by receiver and id
};

}  // namespace cubesim
