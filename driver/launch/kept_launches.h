// The launches of a run, kept so that they can be timed again with a change.
#pragma once

#include <deque>

#include "driver/launch/setup.h"
#include "sim/interpreter/interpreted_program.h"
#include "sim/stream/recording.h"

namespace cubesim {

class KeptLaunches {
 public:
  // In a run that values steer, only a recording takes the same path again.
  explicit KeptLaunches(bool steered) : steered_(steered) {}

  // These come just before the launch runs, with its buffers placed.
  // The program, the chip and the bytes of the buffers must outlive this.
  void keep(const ProgramCall& call, const Chip& chip, Launch& launch);
  // As if the run were steered: for buffers whose bytes will not last.
  void record_all() { records_all_ = true; }
  // For code that must not run twice. It puts recorders in the place of the launch's kernels.
  void record(Launch& launch);
  void note_steering() { steered_ = true; }
  // `--l2 warm` repeats each launch, not the whole series.
  void warm_each_alone() { warms_each_alone_ = true; }

  // Each has its kernels and its buffers.
  const std::vector<Launch>& launches() const { return launches_; }
  bool steered() const { return steered_; }
  bool warms_each_alone() const { return warms_each_alone_; }

 private:
  bool steered_;
  bool records_all_ = false;
  bool warms_each_alone_ = false;
  int64_t room_ = kMostRecorded;
  std::deque<ProgramCall> calls_;
  std::deque<InterpretedProgram> programs_;
  std::deque<RecordedKernel> recordings_;
  std::vector<Launch> launches_;
};

}  // namespace cubesim
