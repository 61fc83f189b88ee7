// A cube core or a vector core: a scalar unit that feeds its pipes in program order.
//
// Only a data instruction waits for simulated time, so that transfers reach the shared memory in order. The
// scalar unit and the flags run ahead and hand on the times at which they would have acted.
#pragma once

#include <deque>
#include <tlm>

#include "sim/checks/written.h"
#include "sim/core/inferred_order.h"
#include "sim/core/kernel_run.h"
#include "sim/core/pipe_unit.h"
#include "sim/core/unit_flags.h"
#include "sim/memory/memory_system.h"

namespace cubesim {

class Core : public sc_core::sc_module, public tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<> memory{"memory"};

  Core(const sc_core::sc_module_name& name, Scheduler& scheduler, const Chip& chip, const CoreId& id);
  ~Core() override;

  void start(KernelRun& run, const Moment& when);
  // Does all that can be done now, starting with `pipe`.
  void resume(Pipe pipe);
  // Another core has raised a counter here.
  void signal();

  bool idle() const { return !block_; }
  const Moment& end() const { return scalar_; }
  double progress() const;
  void report_deadlock();

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}

 private:
  // All that lasts for one block.
  struct Block {
    Block(KernelRun& run, const CoreId& core, int64_t number, Cycles when);

    int64_t index;
    Cycles start;
    Interpreter interpreter;
    Flags flags;
    UnitFlags unit_flags;
    LocalRaces races;
    WrittenBytes written;
    InferredOrder order;
    int64_t statements_charged = 0;
    bool ended = false;
  };

  // The scalar unit (issue.cc).
  void begin_block(int64_t index);
  void end_block();
  void issue();
  bool fetch();
  bool fetch_sync(const Code::Step& step);
  bool fetch_data(const Code::Step& step);

  // The pipes (pipes.cc). Each returns false while the instruction cannot go yet.
  void advance(PipeUnit& unit);
  bool run_sync(PipeUnit& unit, const Queued& entry);
  bool run_data(PipeUnit& unit, const Queued& entry);
  bool drain_pipes(PipeUnit& scalar, int line);
  bool await_inferred(PipeUnit& unit, const Issued& op);
  std::optional<Cycles> await_unit_flag(PipeUnit& unit, const Issued& op, const UnitFlags::Blocks& blocks);
  Signal signal_from(const PipeUnit& unit, int line, Cycles delay) const;
  void wait_for(PipeUnit& unit, int line, const Signal& signal);
  GmResponse transfer(const Op& op, Cycles start);
  void check_and_apply(const PipeUnit& unit, const Issued& op);

  // deadlock.cc
  std::string blockage(const PipeUnit& unit);
  std::string prospects(const FlagName& flag);

  void mark(Pipe pipe) { unsettled_ |= 1U << static_cast<int>(pipe); }

  Scheduler& scheduler_;
  CoreId id_;
  PerPipe<std::unique_ptr<PipeUnit>> pipes_;  // null for those of the other kind of core
  KernelRun* run_ = nullptr;
  std::optional<Block> block_;

  Moment scalar_;
  std::shared_ptr<const Clock> scalar_clock_;
  std::optional<Queued> fetched_;  // waits for room in its queue
  Pipe fetched_pipe_ = Pipe::kScalar;
  unsigned unsettled_ = 0;  // a bit for each pipe that may be able to move

  std::deque<Issued> ops_;
  std::vector<Issued*> spare_ops_;
  tlm::tlm_generic_payload payload_;
  TileTransaction transaction_;
};

}  // namespace cubesim
