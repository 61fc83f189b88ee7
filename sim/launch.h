// One run of a program: what it is given, and what comes of it.
#pragma once

#include <functional>
#include <span>

#include "isa/program/program.h"
#include "models/chip.h"
#include "sim/events.h"
#include "sim/findings.h"

namespace cubesim {

inline constexpr int64_t kDefaultMaxSteps = 2'000'000'000;

// Where the arguments' bytes are: in our tensors, or in the memory of someone else's platform.
class GlobalMemory {
 public:
  virtual ~GlobalMemory() = default;
  // Stays valid for the launch. A timing-only run asks only for arguments that `read` uses.
  virtual std::span<uint8_t> bytes(size_t argument) = 0;
};

struct Binding {
  int64_t scalar = 0;
  Bytes size;  // of a GM argument
};

struct Launch {
  const Program* program = nullptr;
  std::vector<Binding> arguments;
  GlobalMemory* memory = nullptr;
  std::optional<int64_t> blocks;  // instead of each kernel's own
  int cores = 0;                  // 0 for all
  bool values = true;             // and hazards
  bool warm_l2 = false;
  bool saturate = false;
  int threads = 1;
  int64_t max_steps = kDefaultMaxSteps;
  std::vector<Listener*> listeners;
  std::function<void(double)> progress;

  // The value of an expression over the scalar arguments and `blocks`.
  int64_t evaluate(const Expr& expr, int64_t block_count = 0) const;
  int64_t blocks_of(const Kernel& kernel) const;
  // The cube cores that the largest kernel keeps busy.
  int groups_on(const Chip& chip) const;
};

struct Outcome {
  Cycles cycles;
  std::vector<Finding> findings;
  bool finished = true;  // false after a deadlock
};

// Builds the chip in a SystemC context of its own and runs the launch. Calls from several threads take turns.
Outcome simulate(const Chip& chip, const Launch& launch);

// The bytes of each GM argument that the launch would touch, found by running only its scalar code.
std::vector<Bytes> touched_sizes(const Chip& chip, const Launch& launch);

}  // namespace cubesim
