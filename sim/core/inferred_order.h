// For a kernel without flags: holds each instruction back until its result is sure to be that of program
// order.
#pragma once

#include <boost/circular_buffer.hpp>
#include "sim/core/assembler_order.h"
#include "sim/core/pipe_unit.h"

namespace cubesim {

// Lasts for one block.
class InferredOrder {
 public:
  InferredOrder(Pipes& pipes, const Chip& chip, FlaglessSync sync);
  InferredOrder(const InferredOrder&) = delete;
  InferredOrder& operator=(const InferredOrder&) = delete;

  // Takes every instruction in program order.
  void follow(const Issued& op) {
    if (assembler_) assembler_->follow(op);
  }
  // Takes the data instructions in program order.
  void infer(InFlight& op);
  // False while something that `op` depends on has not even started.
  bool await(PipeUnit& unit, const InFlight& op) const;
  void note_started(const PipeUnit& unit, const Issued& op) {
    finishes_[unit.pipe()].push_back(unit.signal_at_head(*op.site, {}));
  }

 private:
  // Null until that instruction has started.
  std::optional<Signal> finish_of(const PipeUnit& other, uint32_t serial, const PipeUnit& waiting) const;

  Pipes& pipes_;
  const Chip& chip_;
  PerSpace<History> histories_;
  // Apart, or each load would be compared with every store to any other buffer.
  std::map<int32_t, History> gm_histories_;
  PerPipe<uint32_t> serials_{};
  PerPipe<PerPipe<uint32_t>> known_{};
  PerPipe<boost::circular_buffer<Signal>> finishes_;
  std::optional<AssemblerOrder> assembler_;
};

}  // namespace cubesim
