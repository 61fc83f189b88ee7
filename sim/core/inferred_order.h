// For a kernel without flags: holds each instruction back until its result is sure to be that of program
// order.
#pragma once

#include "sim/core/pipe_unit.h"
#include "sim/stream/history.h"

namespace cubesim {

// Lasts for one block.
class InferredOrder {
 public:
  InferredOrder(Pipes& pipes, Cycles flag_delay);

  // Takes the data instructions in program order.
  void infer(InFlight& op);
  // False while something that `op` depends on has not even started.
  bool await(PipeUnit& unit, const InFlight& op) const;
  void note_started(const PipeUnit& unit) { finishes_[unit.pipe()].push_back(unit.done()); }

 private:
  Pipes& pipes_;
  Cycles flag_delay_;
  PerSpace<History> histories_;
  PerPipe<uint32_t> serials_{};
  PerPipe<PerPipe<uint32_t>> known_{};
  PerPipe<boost::circular_buffer<Moment>> finishes_;
};

}  // namespace cubesim
