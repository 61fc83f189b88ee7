// A FIFO between a block's cube core and its vector cores, as one of them sees it.
#pragma once

#include "isa/pto/values.h"

namespace cubesim::pto {

// One direction. Its flags are `ready_flag`, and the one after it for freed slots.
struct Ring {
  Expr consumer_buffer;
  Expr gm_start;  // in bytes of the argument
  int64_t ready_flag = 0;
  Expr passed, freed;  // variables: the entries that this core has pushed or popped, and has given back
  std::optional<bool> is_split;  // once an operation has said
};

// What the fixpipe does to sums as it pushes them.
struct PushEpilogue {
  std::optional<DType> type;
  bool relu = false, by_column = false, by_scalar = false;
  std::optional<Operand> words;
  std::optional<Expr> word;
};

struct Fifo {
  std::string name;  // the same on both kinds of core
  bool forbids_split = false;
  int64_t slot_size = 0, slots = 0, local_slots = 0;
  std::optional<GmView>
      gm;  // a pointer, or the view that each entry is; absent if entries go straight to the consumer
  std::optional<Ring> to_vector, to_cube;
  PushEpilogue epilogue;

  // Freed slots are signalled this many at a time.
  int64_t credit() const { return slots <= 2 ? slots : slots / 2; }
};

}  // namespace cubesim::pto
