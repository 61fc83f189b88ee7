// A chain with its programs read, and each of their arguments given a buffer or a number.
#pragma once

#include <deque>

#include "driver/chains/chain_file.h"
#include "driver/chains/step_arguments.h"
#include "driver/cxx/signature.h"
#include "isa/program/steering.h"

namespace cubesim {

// The chip that the chain names, or else the one that its programs name. Empty if there is none.
std::string chip_named_by(const Chain& chain, const ChipRequest& request);

bool has_cxx(const Chain& chain);

// With C++ in the chain, this is for a child process.
class BoundChain {
 public:
  struct Step {
    const Chain::Step& stated;
    Program program;
    ProgramCall call;  // its buffers are positions among those of the whole
    Notes notes;
    std::unique_ptr<CxxProgram> code;  // if it is C++; `program` is then its signature
    Survey survey;                     // of that code
  };

  // `request` may replace the buffers. `chain` must outlive this.
  BoundChain(const Chain& chain, const ChipRequest& chip, const Setup& setup, const RunRequest& request);
  BoundChain(const BoundChain&) = delete;
  BoundChain& operator=(const BoundChain&) = delete;

  // The chain as its user's flags see it: a program with no kernel, whose arguments are the buffers.
  const Program& program() const { return whole_; }
  BoundProgram& bound() { return bound_; }
  const std::deque<Step>& steps() const { return steps_; }
  // Null without C++.
  Machine* machine() const { return machine_.get(); }
  // "launch 2 (norm)", counting from 1.
  std::string title(size_t step) const;
  // Says which line's path depends on values that the chain computes, if any does.
  std::optional<std::string> dependence_on_values() const;

 private:
  void open_buffers(const RunRequest& request);
  Step& read_step(const Chain::Step& stated, const ChipRequest& chip, CxxRequest cxx);
  void bind_step(Step& step);
  BoundProgram bind_code(Step& step, const StepArguments& arguments, const ChainedArguments& chained);
  void share_buffer(size_t buffer, const Argument& argument, const Chain::Step& step);
  void place_arguments(Step& step, const BoundProgram& bound, const std::map<size_t, size_t>& shared);
  size_t add_own_buffer(Step& step, size_t argument, const BoundProgram& bound);
  void settle_unused_buffers();

  const Chain& chain_;
  const Setup& setup_;
  std::unique_ptr<Machine> machine_;
  Program whole_;
  BoundProgram bound_;
  std::deque<Step> steps_;

  struct Shared {
    Source source;
    std::optional<DType> stated_type;
    bool from_the_file = false;  // and not from --arg
    int first_use = 0;           // a line
  };
  std::vector<Shared> shared_;  // the chain's own buffers, which come first
};

}  // namespace cubesim
