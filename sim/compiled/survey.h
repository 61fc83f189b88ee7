// What a launch will do, found beforehand by running only its C++. Compiled code cannot be read as a program
// can.
#pragma once

#include "sim/compiled/guest.h"

namespace cubesim {

struct BufferUse {
  bool read = false, written = false, read_as_scalar = false;
  Bytes end;                  // of all that instructions touch
  std::optional<DType> type;  // that the first transfer sees

  bool touched() const { return read || written || read_as_scalar; }
};

struct KernelTraits {
  cxx::KernelKind kind = cxx::KernelKind::kUnmarked;
  bool shares_buffers = false;
  bool reads_results = false;  // a scalar from UB, or from GM that it writes; the survey took it for 0
  bool complete = true;        // no block was cut short
};

struct Survey {
  KernelTraits traits;
  std::vector<BufferUse> uses;  // by position in the device's memory

  // Whether the real run can take no other path.
  bool is_sure() const { return traits.complete && !traits.reads_results; }
  void merge(const Survey& other);
};

// This runs the kernel's own side effects, such as printing, so it is for `in_scratch_process`.
Survey survey_here(Machine& machine, const KernelCall& call);
Survey in_scratch_process(Machine& machine, const std::function<Survey()>& work);

// The cores that a kernel of this kind gives work in one block.
std::vector<CoreTask> tasks_of(const KernelCall& call, cxx::KernelKind kind, int64_t block, const Chip& chip);

// A block may issue only a share of the run's steps, so that an endless loop is refused within seconds.
void charge_step(int64_t of_block, int64_t of_launch, const MachineLimits& limits);

}  // namespace cubesim
