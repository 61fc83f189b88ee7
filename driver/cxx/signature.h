// A C++ function's parameters as a program's arguments, so that --arg, --expect, --save and chains serve it
// too.
#pragma once

#include "driver/cxx/cxx_program.h"
#include "driver/programs/binding.h"
#include "sim/compiled/survey.h"

namespace cubesim {

// It has one kernel, with no statement. Pointers that state no type are u8 until they are bound.
Program signature_of(const CxxProgram& code, const RunRequest& request);

struct BoundCxx {
  BoundProgram bound;
  Survey survey;  // its uses are by position among the GM arguments
};

// Settles the signature's types: as `types` or the request give them, or else as the kernel uses them.
BoundCxx bind_cxx(const CxxProgram& code, Program& signature, const Setup& setup, RunRequest request,
                  const ChainedArguments* chained = nullptr, std::map<size_t, DType> types = {});

// The call's arguments for each task, with its pointers into the machine's memory.
class CallArguments {
 public:
  CallArguments(const CxxProgram& code, const ProgramCall& call);
  const KernelCall& kernel_call() const { return call_; }
  void call_launcher() const { launcher_.call(call_.tasks[0]); }

 private:
  const cxx::Callable& launcher_;
  std::vector<Arguments> by_task_;
  KernelCall call_;
};

}  // namespace cubesim
