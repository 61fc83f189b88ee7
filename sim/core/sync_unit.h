// Carries out a core's flags, barriers and buffer tokens. None of them waits for simulated time: each hands
// on the time at which it would have acted.
#pragma once

#include "sim/core/buffer_tokens.h"
#include "sim/core/flags.h"

namespace cubesim {

// Lasts for one block.
class SyncUnit {
 public:
  SyncUnit(const CoreId& core, int64_t block, Pipes& pipes, Scheduler& scheduler, KernelRun& run)
      : core_(core),
        block_(block),
        pipes_(pipes),
        scheduler_(scheduler),
        run_(run),
        flags_(core, run.observer),
        tokens_(pipes) {}

  // `op` is at the head of `unit`. False while it cannot go.
  bool run(PipeUnit& unit, const Queued& op);
  Flags& flags() { return flags_; }

 private:
  void set_cross_flag(const PipeUnit& unit, const Queued& op);
  bool drain_pipes(PipeUnit& scalar, const Site& site);

  CoreId core_;
  int64_t block_;
  Pipes& pipes_;
  Scheduler& scheduler_;
  KernelRun& run_;
  Flags flags_;
  BufferTokens tokens_;
};

}  // namespace cubesim
