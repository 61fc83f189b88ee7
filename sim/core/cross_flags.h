// Flags between cores: counters that rise when every sender of a scope has set them.
#pragma once

#include <deque>
#include <map>

#include "models/chip.h"
#include "sim/core/signal.h"
#include "sim/events/observer.h"

namespace cubesim {

// Lasts for one kernel.
class CrossFlags {
 public:
  CrossFlags(const Chip& chip, int groups, Observer& observer)
      : chip_(chip), groups_(groups), observer_(observer) {}

  // Returns the cores whose counter rose.
  std::vector<int> set(const CoreId& sender, Scope scope, int id, Signal signal);
  std::optional<Signal> take(int core, int id);
  void report_leftovers() const;

 private:
  struct Members {
    std::vector<int> senders, receivers;
    int received_id;
  };

  Members members_of(const CoreId& sender, Scope scope, int id) const;
  std::vector<int> cores_of(CoreKind kind, int first_group, int end_group) const;

  const Chip& chip_;
  int groups_;
  Observer& observer_;
  std::map<std::tuple<int, Scope, int>, std::deque<Signal>> unmatched_;  // by sender, scope and id
  std::map<std::pair<int, int>, std::deque<Signal>> counters_;           // by receiver and id
};

}  // namespace cubesim
