// For a kernel without flags: holds each instruction back until its result is sure to be that of program
// order.
#pragma once

#include "sim/core/pipe_unit.h"
#include "sim/stream/history.h"

namespace cubesim {

// Lasts for one block.
class InferredOrder {
 public:
  InferredOrder(Pipes& pipes, const Chip& chip);

  // Takes the data instructions in program order.
  void infer(InFlight& op);
  // False while something that `op` depends on has not even started.
  bool await(PipeUnit& unit, const InFlight& op) const;
  void note_started(const PipeUnit& unit, const Issued& op) {
    finishes_[unit.pipe()].push_back(unit.signal_at_head(*op.site, {}));
  }

 private:
  Pipes& pipes_;
  const Chip& chip_;
  PerSpace<History> histories_;
  PerPipe<uint32_t> serials_{};
  PerPipe<PerPipe<uint32_t>> known_{};
  PerPipe<boost::circular_buffer<Signal>> finishes_;
};

}  // namespace cubesim
