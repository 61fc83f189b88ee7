// One pipe of a core: a bounded in-order queue, its own time and vector clock, and a process that wakes when
// its next instruction is due.
#pragma once

#include "sim/core/kernel_run.h"
#include "sim/core/queue.h"
#include "sim/core/scheduler.h"

namespace cubesim {

class PipeUnit : public sc_core::sc_module {
 public:
  using SC_CURRENT_USER_MODULE = PipeUnit;

  PipeUnit(const sc_core::sc_module_name& name, Scheduler& scheduler, const CoreId& core, Pipe pipe,
           int depth);
  void reset();
  void restart(const KernelRun& run, const Moment& when);
  Pipe pipe() const { return pipe_; }

  Queue& queue() { return queue_; }
  const Queue& queue() const { return queue_; }
  bool empty() const { return queue_.empty(); }
  // The next instruction, with the pipe's time and clock brought up to its issue.
  const Queued& head() {
    Queue::Slot& slot = queue_.front();
    free_.no_earlier_than(slot.since);
    if (slot.scalar_clock) clock_.join(*std::exchange(slot.scalar_clock, nullptr));
    return slot.entry;
  }
  // The head gave up its place at `left`.
  void retire(const Moment& left) {
    ++tick_;
    queue_.pop(left);
  }

  // Time and order.
  const Moment& free() const { return free_; }  // it can start the next instruction
  const Moment& done() const { return done_; }  // all that it has started is finished
  const Clock& clock() const { return clock_; }
  uint32_t head_tick() const { return tick_ + 1; }
  uint32_t started() const { return started_; }  // data instructions so far
  // Starts a data instruction as soon as the pipe is free.
  void occupy(const Site& site, const Cost& cost, const Transfer* transfer);
  // The pipe's free moment, as the start of something that the instruction at `site` does.
  Moment begin(const Site& site, const Link::Transferring* transferring = nullptr) const;
  void finish_no_earlier_than(const Moment& moment) { done_.no_earlier_than(moment); }
  // Says that all up to the head, or up to the last retired instruction, is finished.
  Signal signal_at_head(const Site& site, Cycles delay) const { return signal(site, delay, head_tick()); }
  Signal signal_drained(const Site& site) const { return signal(site, {}, tick_); }
  void stall_until(const Signal& signal, const Site& site, Stall stall = Stall::kBetweenInstructions);

  bool asleep() const { return asleep_; }
  void sleep_until(Cycles time) {
    if (!std::exchange(asleep_, true)) scheduler_.notify_at(due_, time);
  }
  // Until `wake_now`, which another process calls.
  void sleep() {
    asleep_ = true;
    scheduler_.expect_event();
  }
  void wake_now() { due_.notify(); }

 private:
  Signal signal(const Site& site, Cycles delay, uint32_t tick) const;
  void wake();

  Scheduler& scheduler_;
  const CoreId core_;
  const Pipe pipe_;
  const KernelRun* run_ = nullptr;
  Queue queue_;
  Moment free_, done_;
  Clock clock_;
  uint32_t tick_ = 0;  // instructions of any kind so far
  uint32_t started_ = 0;
  sc_core::sc_event due_;
  bool asleep_ = false;
};

// A core's pipes, and which of them may be able to move.
class Pipes {
 public:
  Pipes(Scheduler& scheduler, const CoreId& core, int depth);

  PipeUnit& operator[](Pipe pipe) const { return *by_pipe_[pipe]; }
  auto begin() const { return units_.begin(); }
  auto end() const { return units_.end(); }

  void mark(Pipe pipe) { marked_ |= bits_[pipe]; }
  void mark_all() { marked_ = (1U << units_.size()) - 1; }
  // Null if none is marked. The scalar unit comes last, when the most room has been made for it.
  PipeUnit* take_marked() {
    if (marked_ == 0) return nullptr;
    const int position = static_cast<int>(std::bit_width(marked_)) - 1;
    marked_ &= ~(1U << position);
    return units_[position].get();
  }

 private:
  std::vector<std::unique_ptr<PipeUnit>> units_;  // the scalar unit first
  PerPipe<PipeUnit*> by_pipe_{};                  // null for those of the other kind of core
  PerPipe<unsigned> bits_{};
  unsigned marked_ = 0;
};

}  // namespace cubesim
