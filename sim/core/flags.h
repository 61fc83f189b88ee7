// One core's flags between pipes.
//
// The nth wait takes the nth set, so whether a kernel hangs does not depend on this model's timing. A second
// set merges with the first only when it is certain to come before the wait.
#pragma once

#include "sim/core/signal.h"
#include "sim/events/observer.h"

namespace cubesim {

// Lasts for one block.
class Flags {
 public:
  Flags(const CoreId& core, Observer& observer) : core_(core), observer_(observer) {}

  void set(const FlagName& name, Signal&& signal);
  // Null while the flag is down, and good until the next set. `waiter` and `tick` are the waiting pipe's.
  const Signal* take(const FlagName& name, const Clock& waiter, uint32_t tick);
  void report_leftovers() const;

  int64_t sets(const FlagName& name) { return find(name).sets; }
  int64_t lost_sets(const FlagName& name) { return find(name).merged; }

 private:
  struct State {
    FlagName name;
    std::vector<Signal> signals;  // those from `taken` on are raised
    size_t taken = 0;
    int64_t sets = 0, merged = 0;
    uint32_t wait_tick = 0;

    size_t raised() const { return signals.size() - taken; }
  };

  State& find(const FlagName& name);

  CoreId core_;
  Observer& observer_;
  // [from][to][id]: 1 + the position in `states_`.
  PerPipe<PerPipe<std::array<uint16_t, kFlagIds>>> places_{};
  std::vector<State> states_;
};

}  // namespace cubesim
