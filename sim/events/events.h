// What the model announces as it runs. Listeners cannot change a cycle.
#pragma once

#include "sim/events/moment.h"
#include "sim/stream/source.h"

namespace cubesim {

struct CoreId {
  int index = 0;    // among all cores, cube and vector
  int group = 0;    // the cube core that it is, or sits beside
  int vector = -1;  // which of the group's vector cores, or -1

  bool is_vector() const { return vector >= 0; }
  CoreKind kind() const { return is_vector() ? CoreKind::kVector : CoreKind::kCube; }
  std::string name() const {
    return "core " + std::to_string(group) + (is_vector() ? " vector " + std::to_string(vector) : "");
  }
};

// The outcome of a GM transfer, in whole sectors.
struct Transfer {
  Bytes hits, misses, written_back;
  int64_t requests = 0;
  HeldUp held_up;
  double l2_busy = 0, hbm_busy = 0;  // cycles of the whole tier
};

struct Executed {
  CoreId core;
  uint32_t serial;  // as in an OpId
  const Issued& op;
  const Moment& start;
  Cycles end;   // the pipe can take the next
  Cycles done;  // the result can be used
  Transfer transfer;
};

enum class Stall : uint8_t {
  kBetweenInstructions,
  kUnderUnitFlag,  // a data instruction has begun, and waits for the blocks of L0C
  kForRoom,        // the scalar unit has met a full queue
};

// A pipe stood still at `site` for something of `from_pipe`'s.
struct Waited {
  CoreId core;
  Pipe pipe;
  const Site& site;
  Cycles since, until;
  int from_core;
  Pipe from_pipe;
  Stall stall = Stall::kBetweenInstructions;
  OpId after;  // the instruction that was the last to hold it back, if the run keeps chains
};

struct BlockEnded {
  CoreId core;
  Cycles start;
  Moment end;
  Cycles scalar_busy;
};

class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on(const Executed& /*event*/) {}
  virtual void on(const Waited& /*event*/) {}
  virtual void on(const BlockEnded& /*event*/) {}
};

}  // namespace cubesim
