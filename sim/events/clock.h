// A vector clock: how much of each pipe's work is known to be finished.
#pragma once

#include <algorithm>
#include <memory>

#include "isa/op/pipe.h"

namespace cubesim {

class Clock {
 public:
  // Every instruction in a pipe, flags included, has the next tick.
  PerPipe<uint32_t> local{};
  // The fixpipe has read L0C up to this tick, though what it writes may still be on its way.
  uint32_t sums_read = 0;

  bool knows(int own_core, int core, Pipe pipe, uint32_t tick) const {
    if (core == own_core) return local[pipe] >= tick;
    return remote_ && std::ssize(*remote_) > core && (*remote_)[core][pipe] >= tick;
  }

  // What is known of another core's pipes.
  PerPipe<uint32_t> of(int core) const {
    return remote_ && std::ssize(*remote_) > core ? (*remote_)[core] : PerPipe<uint32_t>{};
  }

  void join(const Clock& other) {
    raise(local, other.local);
    sums_read = std::max(sums_read, other.sums_read);
    if (!other.remote_ || other.remote_ == remote_) return;
    Cores merged = remote_ ? *remote_ : Cores();
    merged.resize(std::max(merged.size(), other.remote_->size()));
    for (size_t core = 0; core < other.remote_->size(); ++core) raise(merged[core], (*other.remote_)[core]);
    remote_ = merged == *other.remote_ ? other.remote_ : std::make_shared<const Cores>(std::move(merged));
  }

  // What another core learns from this one.
  Clock leaving(int core) const {
    Cores cores = remote_ ? *remote_ : Cores();
    cores.resize(std::max<size_t>(cores.size(), core + 1));
    cores[core] = local;
    Clock clock;
    clock.remote_ = std::make_shared<const Cores>(std::move(cores));
    return clock;
  }

  Clock arriving(int core) const {
    Clock clock = *this;
    if (remote_ && std::ssize(*remote_) > core) clock.local = (*remote_)[core];
    return clock;
  }

 private:
  using Cores = std::vector<PerPipe<uint32_t>>;

  static void raise(PerPipe<uint32_t>& ticks, const PerPipe<uint32_t>& other) {
    for (size_t pipe = 0; pipe < kPipes; ++pipe) ticks[pipe] = std::max(ticks[pipe], other[pipe]);
  }

  // Shared, because it changes only at cross-core flags while clocks are copied at every flag.
  std::shared_ptr<const Cores> remote_;
};

}  // namespace cubesim
