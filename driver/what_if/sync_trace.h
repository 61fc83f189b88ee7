// What each block's flags are, and what its instructions need of each other, in program order.
#pragma once

#include <set>

#include "models/chip.h"
#include "sim/stream/source.h"

namespace cubesim {

// For each pipe, a count of its pieces of work: data instructions, and waits for other cores or for tokens.
using WorkCounts = PerPipe<uint32_t>;

struct SyncStep {
  const Site* site;
  Sync sync;
  Pipe pipe;
  FlagName flag;
  bool flips = false;       // the unit flag
  uint32_t takes_flip = 0;  // the other pipe's work whose flip it waits for, if any
  WorkCounts needs{};       // must be finished before it starts
  PerPipe<std::optional<Space>>
      reuses{};  // the buffer, if it needs that pipe only to have done reading there

  bool is_work() const { return sync == Sync::kNone || sync == Sync::kCrossWait || sync == Sync::kGetToken; }
  bool operator==(const SyncStep&) const = default;
};
using SyncTrace = std::vector<SyncStep>;

// Collects the traces of the kernels that it stands in for. Most blocks are alike, and it keeps one of each.
class SyncTraces {
 public:
  explicit SyncTraces(const Chip& chip) : chip_(chip) {}

  std::unique_ptr<KernelSource> tap(KernelSource& kernel);
  const std::vector<SyncTrace>& distinct() const { return distinct_; }
  // False if they were too long to keep.
  bool complete() const { return room_ >= 0; }
  // The flags that the code's own reads and writes of GM may need, which no instruction shows.
  const std::set<const Site*>& unjudged() const { return unjudged_; }

 private:
  class Kernel;
  class Block;

  const Chip& chip_;
  std::vector<SyncTrace> distinct_;
  std::set<const Site*> unjudged_;
  int64_t room_ = 8'000'000;  // steps
};

}  // namespace cubesim
