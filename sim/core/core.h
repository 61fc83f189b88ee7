// A cube core or a vector core: a scalar unit that feeds its pipes, the flags between them, and a port to
// memory.
//
// Only a data instruction waits for simulated time, so that transfers reach the shared memory in order. Where
// nothing can tell, one outside GM does not wait either: see KernelRun::lead.
#pragma once

#include "sim/core/memory_port.h"
#include "sim/core/scalar_unit.h"
#include "sim/core/sync_unit.h"
#include "sim/core/unit_flags.h"

namespace cubesim {

class Core : public sc_core::sc_module {
 public:
  Core(const sc_core::sc_module_name& name, Scheduler& scheduler, const Chip& chip, const CoreId& id,
       const ChipTime& time);

  tlm::tlm_initiator_socket<>& memory() { return port_.socket; }

  // Forgets all earlier kernels.
  void reset();
  // Runs its share of the kernel's blocks, one after another.
  void start(KernelRun& run, const Moment& when);
  // Does all that can be done now, starting with `pipe`.
  void resume(Pipe pipe);
  // Another core has raised a counter here, or has ended a block that this one shares.
  void signal();
  // Once nothing on the chip can move: reports a block that hangs, and returns when the core's work ended.
  Moment stop();

  bool idle() const { return !block_; }
  double progress() const;

 private:
  // All that lasts for one block.
  struct Block {
    Block(Core& core, int64_t number);

    int64_t index;
    Cycles start;
    SyncUnit sync;
    UnitFlags unit_flags;
    std::optional<InferredOrder> order;
  };

  void begin_block(int64_t index);
  void end_block();
  void join_next_block();
  void advance(PipeUnit& unit);
  // False while the instruction cannot go yet, or waits for the memory.
  bool run_data(PipeUnit& unit, InFlight& op);
  bool may_start(PipeUnit& unit, InFlight& op);
  // Of the part inside the core.
  Cost cost_of(const Issued& op);
  void finish(PipeUnit& unit, const InFlight& op, const GmResponse* response);
  void apply(const Issued& op);
  // A flag that a dropped instruction would have flipped must hold nothing up.
  bool obeys_unit_flag(const InFlight& op) const { return op.uses_unit_flag && !scalar_.has_dropped(); }
  void follow_unit_flag(PipeUnit& unit, const InFlight& op, const Moment& start, Cycles latency);

  Scheduler& scheduler_;
  const CoreId id_;
  Pipes pipes_;
  ScalarUnit scalar_;
  MemoryPort port_;
  KernelRun* run_ = nullptr;
  std::optional<Block> block_;
  std::optional<int64_t> next_block_;  // while it waits for the other cores of the last
};

}  // namespace cubesim
