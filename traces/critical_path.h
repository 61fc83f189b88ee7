// The chain of instructions that sets the run's length, as cycles by source line.
//
// Keeping the whole dependency graph would take memory in proportion to the run. Instead each instruction
// carries the totals of the chain that leads up to it, and each pipe remembers only its latest few,
// and the latest of each line before those.
#pragma once

#include "sim/events/launch.h"
#include "traces/report.h"

namespace cubesim {

class CriticalPath : public Listener {
 public:
  CriticalPath(const Chip& chip, const Launch& launch);
  void on(const Executed& event) override;
  void on(const BlockEnded& event) override { end_.no_earlier_than(event.end); }
  void add_to(Report& report) const;

 private:
  // One for each pipe, the scalar's standing for flags and issue; then one for each of the first lines met.
  static constexpr size_t kShares = 24;
  static constexpr size_t kRemembered = 8;
  using Shares = std::array<Cycles, kShares>;

  struct Link {
    uint32_t serial = 0;
    Cycles start, done;
    size_t share = 0;
    Shares before{};  // adds up to `start`
  };
  struct Remembered {
    std::vector<Link> latest;   // a ring, by serial
    std::vector<Link> earlier;  // by share
  };
  struct Owner {
    int line;
    Pipe pipe;
    bool vector;
    bool operator==(const Owner&) const = default;
  };

  const Link* link_of(const OpId& id) const;
  void chain_to(const Moment& moment, Shares& shares) const;

  std::vector<PerPipe<Remembered>> links_;
  std::vector<Owner> owners_;
  Moment end_;
};

}  // namespace cubesim
