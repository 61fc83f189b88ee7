// Whether a block's accesses stay ordered when its flags are edited.
#pragma once

#include "driver/what_if/sync_trace.h"
#include "sim/stream/rewritten.h"

namespace cubesim {

struct Objection {
  std::optional<Space> reused;  // if a write could then overtake a read: the buffer
};

class FlagProof {
 public:
  explicit FlagProof(SyncTrace trace);

  // False if a wait comes before its set, or a flag is set twice over. No edit can then be judged.
  bool is_in_program_order() const { return in_program_order_; }
  const SyncTrace& trace() const { return trace_; }
  // The sites of each set and of a wait that takes it.
  const std::set<std::pair<const Site*, const Site*>>& pairs() const { return pairs_; }
  // Nothing if every need that the flags meet is still met.
  std::optional<Objection> object_to(const SyncEdit& edit) const;

 private:
  SyncTrace trace_;  // with only the needs that its flags meet
  std::set<std::pair<const Site*, const Site*>> pairs_;
  bool in_program_order_ = true;
};

}  // namespace cubesim
