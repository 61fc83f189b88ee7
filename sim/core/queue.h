// A pipe's bounded, in-order queue, and what it holds.
#pragma once

#include "sim/events/observer.h"

namespace cubesim {

// A data instruction on its way through a core.
struct InFlight : Issued {
  bool uses_unit_flag = false;
  PerPipe<uint32_t> inferred{};   // without flags: the serial of each pipe that must be done first
  PerPipe<uint32_t> assembled{};  // the same by the assembler's flags, which cost time and order nothing more
  Moment earliest_end;            // under the unit flag
};

// Most instructions are flags, which are held whole so that a queue stays in the host's cache.
struct Queued {
  Sync sync = Sync::kNone;
  Pipe pipe = Pipe::kScalar;
  std::optional<Scope> scope;
  bool waits_at_release = false;  // a buffer token's mode 1
  FlagName flag;
  std::optional<FifoWait> fifo;
  const Site* site = nullptr;
  int64_t sequence = 0;
  InFlight* data = nullptr;  // if it is not a flag or a barrier
};

class Queue {
 public:
  struct Slot {
    Queued entry;
    Moment since;  // when it was filled; or, while it is free, given up
    // What the scalar unit has learnt since its last entry in this queue.
    std::shared_ptr<const Clock> scalar_clock;
  };

  explicit Queue(int depth) : slots_(depth), depth_(depth) {}

  void clear(const Moment& when) {
    std::ranges::fill(slots_, Slot{.since = when});
    front_ = back_ = size_ = 0;
  }

  bool empty() const { return size_ == 0; }
  bool full() const { return size_ == depth_; }
  Slot& front() { return slots_[front_]; }
  const Queued& head() const { return slots_[front_].entry; }
  // When the next free slot was given up.
  const Moment& next_room() const { return slots_[back_].since; }

  Slot& push(const Queued& entry, const Moment& issued) {
    Slot& slot = slots_[std::exchange(back_, after(back_))];
    ++size_;
    slot.entry = entry;
    slot.since = issued;
    fetch_ahead_of_back();
    return slot;
  }
  void pop(const Moment& left) {
    slots_[std::exchange(front_, after(front_))].since = left;
    --size_;
    fetch_ahead_of_front();
  }

  // From the head on.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (int i = 0, slot = front_; i < size_; ++i, slot = after(slot)) visit(slots_[slot].entry);
  }

 private:
  int after(int slot) const { return slot + 1 == depth_ ? 0 : slot + 1; }

  // The cores take turns, so the host cannot tell what this one will need when it is next.
  [[gnu::always_inline]] void fetch_ahead_of_back() const {
    __builtin_prefetch(slots_[back_].since.after.get());
    __builtin_prefetch(&slots_[after(back_)].entry.site);
    __builtin_prefetch(&slots_[after(back_)].scalar_clock);
  }
  [[gnu::always_inline]] void fetch_ahead_of_front() const {
    if (const InFlight* data = slots_[after(front_)].entry.data) {
      __builtin_prefetch(data);
      __builtin_prefetch(&data->site);
      __builtin_prefetch(&data->uses_unit_flag);
    }
    const Slot& later = slots_[after(after(after(front_)))];
    __builtin_prefetch(&later.entry);
    __builtin_prefetch(&later.since.after);
  }

  std::vector<Slot> slots_;
  int depth_, front_ = 0, back_ = 0, size_ = 0;
};

}  // namespace cubesim
