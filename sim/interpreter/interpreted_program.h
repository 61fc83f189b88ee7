// A program's kernels as sources of instructions. They share one budget of steps, so this serves one launch.
#pragma once

#include <span>

#include "sim/interpreter/interpreter.h"

namespace cubesim {

class InterpretedProgram {
 public:
  // Refuses an instruction that the chip lacks, even one that would never run, and a run that is sure to
  // pass the limit on steps.
  InterpretedProgram(const ProgramCall& call, const Chip& chip);
  InterpretedProgram(const InterpretedProgram&) = delete;
  InterpretedProgram& operator=(const InterpretedProgram&) = delete;

  std::vector<KernelSource*> kernels() const;

 private:
  StepBudget budget_;
  std::vector<std::unique_ptr<KernelSource>> kernels_;
};

// The bytes of each argument that the call would touch, found by running only its scalar code. `data` has the
// arguments' bytes where they are known; a read beyond those, or from UB, gives 0.
std::vector<Bytes> touched_sizes(const ProgramCall& call, const Chip& chip,
                                 const std::vector<std::span<const uint8_t>>& data);

}  // namespace cubesim
