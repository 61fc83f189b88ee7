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
  // `blocks` run at a time: each on a cube core with its vector cores, or on one vector core.
  CrossFlags(const Chip& chip, int blocks, bool per_vector_core, Observer& observer)
      : chip_(chip), blocks_(blocks), per_vector_core_(per_vector_core), observer_(observer) {}

  // Returns the cores whose counter rose.
  std::vector<int> set(const CoreId& sender, Scope scope, int id, Signal signal);
  // Flags of the scope `one` have counters of their own. A wait that names no scope takes from either.
  std::optional<Signal> take(int core, int id, std::optional<Scope> scope);
  void report_leftovers() const;

 private:
  struct Members {
    std::vector<int> senders, receivers;
    int received_id;
  };

  Members members_of(const CoreId& sender, Scope scope, int id) const;
  std::vector<int> cores_of(CoreKind kind, int first_group, int end_group) const;

  const Chip& chip_;
  int blocks_;
  bool per_vector_core_;
  Observer& observer_;
  std::map<std::tuple<int, Scope, int>, std::deque<Signal>> unmatched_;  // by sender, scope and id
  std::map<std::tuple<int, bool, int>, std::deque<Signal>>
      counters_;  // by receiver, whether of `one`, and id
};

}  // namespace cubesim
