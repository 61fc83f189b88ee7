// One pipe of a core: a bounded in-order queue, and a process that wakes when its next instruction is due.
#pragma once

#include <boost/circular_buffer.hpp>
#include <systemc>

#include "sim/core/flags.h"
#include "sim/core/interpreter.h"

namespace cubesim {

struct Queued {
  Opcode opcode = Opcode::kBarrier;
  FlagName flag{};  // a barrier's pipe is `from`
  Scope scope = Scope::kAll;
  int line = 0;
  Moment issued;
  Issued* op = nullptr;                       // for a data instruction
  std::shared_ptr<const Clock> scalar_clock;  // what the scalar unit has learnt since its last entry here
};

// The chip, as its cores and pipes see it.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  virtual Cycles now() const = 0;
  virtual void notify_at(sc_core::sc_event& event, Cycles time) = 0;
  virtual void woken(int core, Pipe pipe) = 0;
  virtual void signal_core(int core) = 0;
};

class PipeUnit : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(PipeUnit);
  PipeUnit(const sc_core::sc_module_name& name, Scheduler& scheduler, int core, Pipe kind, int depth)
      : sc_module(name), pipe(kind), queue(depth), vacated(depth), scheduler_(scheduler), core_(core) {
    SC_METHOD(wake);
    sensitive << due_;
    dont_initialize();
  }

  const Pipe pipe;
  boost::circular_buffer<Queued> queue;
  boost::circular_buffer<Moment> vacated;  // when each free place in the queue was given up
  Moment free;                             // it can start the next instruction
  Moment done;                             // all that it has started is finished
  Clock clock;
  uint32_t tick = 0;                        // instructions of any kind so far
  uint32_t started = 0, issued = 0;         // data instructions
  boost::circular_buffer<Moment> finished;  // the latest of `done`, kept only for inferred ordering
  bool knows_scalar_clock = true;

  bool asleep() const { return asleep_; }
  void sleep_until(Cycles time) {
    if (!std::exchange(asleep_, true)) scheduler_.notify_at(due_, time);
  }

 private:
  void wake() {
    asleep_ = false;
    scheduler_.woken(core_, pipe);
  }

  Scheduler& scheduler_;
  int core_;
  sc_core::sc_event due_;
  bool asleep_ = false;
};

}  // namespace cubesim
