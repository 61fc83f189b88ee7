// A core's scalar unit: it pulls a block's instructions from their source and fills the pipes' queues, in
// program order. It runs ahead of simulated time, and stands still while its own queue holds a wait, a read
// or a barrier.
#pragma once

#include <deque>

#include "sim/core/inferred_order.h"

namespace cubesim {

class ScalarUnit {
 public:
  ScalarUnit(const CoreId& core, Pipes& pipes) : core_(core), pipes_(pipes) {}

  void reset() { clock_is_news_.fill(false); }
  void restart(KernelRun& run, const Moment& when);
  // `order` is null for a kernel with flags.
  void begin_block(int64_t block, InferredOrder* order);
  void start_no_earlier_than(const Moment& when) { time_.no_earlier_than(when); }
  // Issues all that it can. Returns whether the block is over, with every pipe drained.
  bool issue();
  // An instruction has left `unit`. If it was a data instruction, its storage is free again.
  void retired(const PipeUnit& unit, InFlight* data);

  InstructionSource& source() const { return *source_; }
  // The instruction that waits for room in its queue, if there is one.
  const std::optional<Queued>& fetched() const { return fetched_; }
  // An instruction of this block was at fault, and was left out.
  bool has_dropped() const { return has_dropped_; }
  const Moment& time() const { return time_; }
  Cycles busy() const {
    const Timing& timing = run_->chip.timing;
    const Cycles usual = timing.scalar * statements_;
    return timing.speed[Pipe::kScalar] == 1 ? usual
                                            : whole_cycles(usual.real() / timing.speed[Pipe::kScalar]);
  }

  // A block ends with a barrier that is on no line of the kernel.
  static bool ends_block(const Queued& entry) { return entry.site->place.line == 0; }

 private:
  // Leaves `fetched_` empty if the instruction is not to run.
  void fetch();
  void fetch_end_of_block();
  void enqueue(PipeUnit& unit);
  void note_own_order(const Queued& entry);

  const CoreId core_;
  Pipes& pipes_;
  KernelRun* run_ = nullptr;
  std::unique_ptr<InstructionSource> source_;
  InferredOrder* order_ = nullptr;
  int64_t block_ = 0;
  int64_t statements_ = 0;  // of this block, already charged to `time_`
  bool source_ended_ = false, has_dropped_ = false;
  Moment time_;
  std::optional<Queued> fetched_;
  std::shared_ptr<const Clock> clock_;
  PerPipe<bool> clock_is_news_{};  // that pipe has not been told of `clock_`
  // While it has accesses that only a flag can order: the last of its ticks that issuing orders.
  std::optional<uint32_t> ordered_tick_;
  std::deque<InFlight> storage_;
  std::vector<InFlight*> spare_;
};

}  // namespace cubesim
