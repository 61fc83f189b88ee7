// Runs a section's scalar code, and stops at each instruction. Nothing is unrolled in memory.
#pragma once

#include "sim/core/code.h"

namespace cubesim {

// An Op, and where in the run it came from.
struct Issued : Op {
  const Code::Site* site = nullptr;
  int64_t sequence = 0;  // in its core's program order
  int64_t block = 0;
  std::array<int64_t, kNamedLoops> loop_values{};
  PerPipe<uint32_t> inferred{};  // without flags: the serial of each pipe that must be done first

  // "core 3, block 3, k = 64"
  std::string whereabouts(const CoreId& core) const;
};

struct StepBudget {
  int64_t limit;
  int64_t used = 0;
};

struct BlockPlace {
  int64_t block, blocks, subblock, subblocks;
};

class Interpreter {
 public:
  Interpreter(const Code& code, const BlockPlace& place, StepBudget& budget, Findings& findings);

  // The next instruction, or null at the end.
  const Code::Step* next();
  void evaluate(const Code::Step& step, Issued& op) const;
  const Op& constant_fields(const Code::Step& step) const { return code_.sites[step.target].op; }
  int64_t flag_id(const Code::Step& step) const { return registers_[step.value]; }
  // The value that the last `read` fetched.
  void deliver(int64_t value) { registers_[code_.steps[at_ - 1].slot] = value; }

  int64_t statements() const { return statements_; }
  // From 0 to 1, judged by the loops that are running.
  double progress() const;

 private:
  struct Loop {
    int64_t index, stride, trips, done;
    double total_trips;  // with those of the loops that surely repeat it
  };

  bool calculate(const Code::Step& step);
  bool enter_loop(const Code::Step& step);
  void charge(const Code::Step& step);
  bool fault(const Code::Step& step, std::string_view cause);
  [[noreturn]] void refuse(const Code::Step& step, double steps) const;

  const Code& code_;
  StepBudget& budget_;
  Findings& findings_;
  std::vector<int64_t> registers_;
  std::vector<Loop> loops_;
  size_t at_ = 0;
  int64_t statements_ = 0;
};

int64_t read_scalar(const uint8_t* bytes, const Tile& tile);

}  // namespace cubesim
