// One core's flags between pipes.
//
// The nth wait takes the nth set, so whether a kernel hangs does not depend on this model's timing. A second
// set merges with the first only when it is certain to come before the wait; when only timing keeps it
// back, that is a warning.
#pragma once

#include <optional>

#include "models/chip.h"
#include "sim/checks/clock.h"
#include "sim/events.h"
#include "sim/findings.h"

namespace cubesim {

// What a set hands to its wait.
struct Signal {
  Moment moment;
  Clock clock;
  int line = 0;
  Pipe pipe = Pipe::kScalar;
  int core = 0;
};

struct FlagName {
  Pipe from, to;
  int id;

  bool operator==(const FlagName&) const = default;
  std::string text() const { return name_of(from) + " -> " + name_of(to) + ", " + std::to_string(id); }
};

class Flags {
 public:
  struct State {
    std::vector<Signal> raised;
    int64_t sets = 0, merged = 0;
    uint32_t wait_tick = 0;
    int wait_line = 0, set_line = 0;
  };

  // Warnings go to `findings`, unless that is null.
  Flags(const CoreId& core, Findings* findings) : core_(core), findings_(findings) {}

  void set(const FlagName& name, Signal signal);
  // Nothing while the flag is down.
  std::optional<Signal> take(const FlagName& name, const Clock& waiter, uint32_t tick, int line);
  void report_leftovers() const;
  const State& state(const FlagName& name) { return find(name); }

 private:
  State& find(const FlagName& name);

  CoreId core_;
  Findings* findings_;
  std::array<uint16_t, kPipes * kPipes * kFlagIds> places_{};  // 1 + the position in `states_`
  std::vector<std::pair<FlagName, State>> states_;
};

}  // namespace cubesim
