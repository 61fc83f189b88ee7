// The chip's own L2 and HBM: it finds which of a transfer's bytes hit, and lets the transfers in flight share
// the bandwidth.
#pragma once

#include "sim/memory/chip_time.h"
#include "sim/memory/flows.h"
#include "sim/memory/l2_cache.h"
#include "sim/memory/memory_target.h"

namespace cubesim {

class MemorySystem : public MemoryTarget {
 public:
  using SC_CURRENT_USER_MODULE = MemorySystem;

  MemorySystem(const sc_core::sc_module_name& name, const Chip& chip, const ChipTime& time);

  void begin_launch(Bytes end_of_memory) override;
  void empty_l2() override { l2_ = empty_cache(); }
  void clean_l2() override { l2_.clean(); }

 private:
  // A core that has been idle has places in flight to spare, and its next load fills those without waiting.
  struct Spare {
    double cycles = 1e18;  // of waiting that it is spared
    Cycles since;
  };

  L2Cache empty_cache() const { return {chip_.usable_l2(), chip_.timing.sector}; }
  void accept(const Pending& pending) override;
  Demand look_up(TileTransaction& tile);
  double time_alone(int core, const PortTime& time);
  void land();
  void await_next_end();

  const Chip& chip_;
  const ChipTime& time_;
  L2Cache l2_;
  Flows flows_;
  std::vector<Pending> pending_;  // by ticket
  std::vector<int> free_tickets_;
  std::vector<Spare> spare_;  // by core
  sc_core::sc_event due_;
};

}  // namespace cubesim
