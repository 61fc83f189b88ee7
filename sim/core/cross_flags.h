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
  CrossFlags(const Chip& chip, int blocks, const KernelInfo& kernel, Observer& observer)
      : chip_(chip),
        blocks_(blocks),
        vectors_(kernel.one_vector_core ? 1 : chip.vectors_per_core),
        per_vector_core_(kernel.per_vector_core),
        observer_(observer) {}

  // Returns the cores whose counter rose.
  std::vector<int> set(const CoreId& sender, int64_t block, Scope scope, int id, Signal signal);
  // Flags of the scope `one` have counters of their own. A wait that names no scope takes from either.
  // `waiting` says where the wait stands in its pipe.
  std::optional<Signal> take(const CoreId& core, int64_t block, std::optional<Scope> scope, int id,
                             const Signal& waiting);
  void report_leftovers() const;

 private:
  struct Members {
    std::vector<int> senders, receivers;
    int received_id;
  };

  struct Count {
    Signal signal;
    int64_t wave;  // of the blocks that run together
  };
  // The counts that stand, and the latest set or wait of the core whose counter it is.
  struct Counter {
    std::deque<Count> counts;
    const Site* last_site = nullptr;
    Pipe last_pipe = Pipe::kScalar;
    uint32_t last_tick = 0;
  };

  void note_use(Counter& counter, const CoreId& core, int id, const Signal& use, bool is_wait);
  Members members_of(const CoreId& sender, Scope scope, int id) const;
  std::vector<int> cores_of(CoreKind kind, int first_group, int end_group) const;

  const Chip& chip_;
  int blocks_, vectors_;
  bool per_vector_core_;
  Observer& observer_;
  std::map<std::tuple<int, Scope, int>, Counter> unmatched_;  // by sender, scope and id
  std::map<std::tuple<int, bool, int>, Counter> counters_;    // by receiver, whether of `one`, and id
};

}  // namespace cubesim
