// Reads and runs edited programs, for hazards only, until a fixed amount of work is spent.
#pragma once

#include "driver/cures/version.h"
#include "driver/launch/setup.h"
#include "driver/tensors/argument_memory.h"

namespace cubesim::cures {

class Trials {
 public:
  Trials(const ProgramCall& call, ArgumentMemory& memory, const Setup& setup);

  // With its tally. Null if the text is no program that cures can work on, or the work is spent.
  std::unique_ptr<Version> read(Draft draft);
  // Fills in the findings. False if the chip refuses it, or the work is spent.
  bool run(Version& version);
  bool spent() const { return work_left_ <= 0; }

 private:
  ProgramCall call_of(const Version& version) const;

  const ProgramCall& call_;
  ArgumentMemory& memory_;
  const Setup& setup_;
  std::vector<Buffer> buffers_;
  int64_t work_left_;
};

}  // namespace cubesim::cures
