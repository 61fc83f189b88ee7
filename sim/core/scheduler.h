#pragma once

#include <systemc>

#include "base/units.h"
#include "isa/op/pipe.h"

namespace cubesim {

// The chip, as its cores and pipes see it.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  virtual Cycles now() const = 0;
  virtual void notify_at(sc_core::sc_event& event, Cycles time) = 0;
  // A pipe waits for the memory, which will notify its event.
  virtual void expect_event() = 0;
  // Such an event has come.
  virtual void woken(int core, Pipe pipe) = 0;
  // A cross-core counter has risen on that core.
  virtual void signal_core(int core) = 0;
};

}  // namespace cubesim
