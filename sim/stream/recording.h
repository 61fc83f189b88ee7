// A kernel's instructions, kept so that they can run again under other timing without being worked out again.
// The memory that this takes grows with the run.
#pragma once

#include <map>

#include "sim/stream/source.h"

namespace cubesim {

inline constexpr int64_t kMostRecorded = 4'000'000;

// Passes each block of `original` on the first time that it is opened, and replays it from then on. A replay
// takes the recorded path whatever values it reads. Whoever keeps the sites must outlive this.
class RecordedKernel : public KernelSource {
 public:
  // `room` counts down the instructions that may still be kept. Past that, the run is refused.
  RecordedKernel(KernelSource& original, int64_t& room)
      : original_(original), info_(original.info()), room_(room) {}

  const KernelInfo& info() const override { return info_; }
  std::unique_ptr<InstructionSource> open(const BlockId& block) override;

 private:
  class Recorder;
  class Player;

  struct Stream {
    std::vector<Issued> ops;
    std::map<size_t, std::vector<FailedCheck>> failed_checks;  // by the number of ops before them
    int64_t statements = 0;
    std::optional<ScalarFault> fault;
    bool complete = false;  // a block that hung is recorded again
  };

  KernelSource& original_;
  KernelInfo info_;
  int64_t& room_;
  std::map<BlockId, Stream> streams_;
};

}  // namespace cubesim
