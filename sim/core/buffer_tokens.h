// A5's buffer tokens. A pipe that takes one waits for every release of it that is earlier in program order,
// so they need no priming and cannot hang.
#pragma once

#include <deque>
#include <map>

#include "sim/core/pipe_unit.h"

namespace cubesim {

// Lasts for one block.
class BufferTokens {
 public:
  explicit BufferTokens(Pipes& pipes) : pipes_(pipes) {}

  // `op` is at the head of `unit`. False while an earlier release is still queued.
  bool await(PipeUnit& unit, const Queued& op) const;
  void release(const Queued& op, Signal signal);

 private:
  struct Release {
    int64_t sequence;
    Signal signal;
  };

  int64_t oldest_queued() const;

  Pipes& pipes_;
  std::map<int32_t, PerPipe<std::deque<Release>>> releases_;  // by id; oldest first
};

}  // namespace cubesim
