// Runs a section's scalar code, and stops at each instruction. Nothing is unrolled in memory.
#pragma once

#include "sim/interpreter/code.h"
#include "sim/interpreter/local_arrays.h"
#include "sim/stream/repeats.h"

namespace cubesim {

struct StepBudget {
  int64_t limit;
  int64_t used = 0;
};

// In the order of their registers.
struct Builtins {
  int64_t block, blocks, subblock, subblocks, task;
};

class Interpreter : public InstructionSource {
 public:
  Interpreter(const Code& code, const Builtins& builtins, Repeats& repeats, StepBudget& budget);

  bool next(Issued& op) override;
  void deliver(Scalar value) override { registers_[code_.steps[at_ - 1].variable] = value.integer(); }
  int64_t statements() const override { return statements_; }
  std::optional<ScalarFault> fault() const override { return fault_; }
  std::span<const FailedCheck> failed_checks() const override { return failed_checks_; }
  // Judged by the loops that are running.
  double progress() const override;

 private:
  struct Loop {
    int64_t index, stride, trips, done;
  };

  void work_out(const Code::Pattern& pattern, Op& op) const;
  void fill_in(const Code::Pattern& pattern, Issued& op);
  bool calculate(const Code::Step& step);
  bool calculate_unusual(const Code::Step& step, const Code::Calculation& one);
  void set_element(const Code::Step& step);
  void enter_loop(const Code::Step& step);
  void repeat_loop(const Code::Step& step);
  void charge(const Code::Step& step);
  void stop(const Code::Step& step, std::string cause);
  void refuse_if_too_long(uint64_t trips);
  void note_failure(const Code::Step& step);

  const Code& code_;
  Repeats& repeats_;
  StepBudget& budget_;
  int64_t block_;  // counting through all the tasks
  std::vector<int64_t> registers_;
  LocalArrays arrays_;
  std::vector<Loop> loops_;
  size_t at_ = 0;
  int64_t statements_ = 0;
  int64_t next_count_ = 0;  // the statement before which no short loop's steps are counted ahead
  std::vector<FailedCheck> failed_checks_;
  std::vector<const Code::Step*> failed_steps_;  // theirs
  std::optional<ScalarFault> fault_;
};

}  // namespace cubesim
