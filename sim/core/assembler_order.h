// For a kernel without flags: how long the PTO assembler's inserted flags would make each instruction wait.
//
// The assembler works on the text, and must pair its flags on every path. So a dependency runs from the exit
// of the outermost branch or loop that holds only its producer, to the entry of the outermost that holds only
// its consumer. One within a pipe gets a barrier, and all accesses through one pointer to GM may overlap.
#pragma once

#include <boost/circular_buffer.hpp>
#include <map>

#include "sim/stream/history.h"

namespace cubesim {

// Lasts for one block. A pipe's data instructions are named by their serials.
class AssemblerOrder {
 public:
  // The two are the caller's, and hold all that came before the instruction in question.
  AssemblerOrder(const PerSpace<History>& histories, const PerPipe<uint32_t>& serials);

  // Takes every instruction in program order.
  void follow(const Issued& op);
  // The last instruction of each pipe that must be done before this one.
  PerPipe<uint32_t> waits_of(const Issued& op);

 private:
  struct Open {
    int32_t construct;
    PerPipe<uint32_t> before;  // the serials at its entry
  };
  // A pipe's instructions in one run of a construct that is over.
  struct Closed {
    uint32_t before, last;
  };
  struct Consumer {
    Pipe pipe;
    Direction direction;
    Footprint footprint;
  };
  using Accesses = EnumArray<Direction, PerPipe<uint32_t>, 2>;

  void close_innermost();
  void wait_for(Pipe consumer, Pipe producer, uint32_t serial);
  void order_local(const Consumer& consumer, bool learn);
  void order_within_pipe(const Consumer& consumer);
  void order_in_gm(const Issued& op, const TileUse& use);
  void remember(const Consumer& consumer, Pipe producer, uint32_t serial);

  const PerSpace<History>& histories_;
  const PerPipe<uint32_t>& serials_;
  std::vector<Open> open_;  // outermost first
  PerPipe<boost::circular_buffer<Closed>> closed_;
  // A stream cannot look ahead, so a construct's waits are learnt in one run and stand at the entry of the
  // next.
  std::map<int32_t, std::vector<Consumer>> waits_at_entry_;
  std::map<int32_t, Accesses> latest_by_pointer_;
  PerPipe<PerPipe<uint32_t>> waits_{};  // [consumer][producer]
};

}  // namespace cubesim
