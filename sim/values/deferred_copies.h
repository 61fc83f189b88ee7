// A copy into L1 or L0 changes no byte until something needs it to. A copy of that copy, or a product, reads
// the bytes where they still lie, so an operand usually goes from GM to the host's multipliers in one step.
#pragma once

#include <functional>

#include "isa/arithmetic/cube.h"

namespace cubesim {

class DeferredCopies {
 public:
  // `perform` is given each copy that can wait no longer, as an instruction.
  DeferredCopies(const Memories& memories, std::function<void(const Op&)> perform)
      : memories_(memories), perform_(std::move(perform)) {}

  // Takes the instruction over, if all that it does is copy into the cube's buffers.
  bool defer(const Op& op);
  // For any other instruction but a product: performs the copies whose order with it matters.
  void make_way_for(const Op& op);
  // The same for a product. Returns where its factors are to be read.
  Factors make_way_for_product(const Op& product);
  void perform_all();
  void forget_all() { copies_.clear(); }

 private:
  // Host addresses, as two arguments may share bytes.
  struct Span {
    uintptr_t begin, end;
    bool meets(const Span& other) const { return begin < other.end && other.begin < end; }
  };
  // No copy's destination meets the source or the destination of another, so any may go first.
  struct Copy {
    Tile to, from;
    Span written, read;
  };

  Span span_of(const Tile& tile) const;
  // A window that holds the values of this one: the source of a copy, or else itself once it is up to date.
  Tile holder_of(const Tile& window);
  void make_way_for(const TileUse& use);
  template <class Due>
  void perform_if(Due&& due);

  const Memories& memories_;
  std::function<void(const Op&)> perform_;
  std::vector<Copy> copies_;  // oldest first
};

}  // namespace cubesim
