// All that the compiled code of one run shares: its files, its memory, its call sites and its limits.
#pragma once

#include "sim/compiled/call_sites.h"
#include "sim/compiled/forms.h"
#include "sim/stream/repeats.h"

namespace cubesim {

struct MachineLimits {
  int64_t steps;
  double host_seconds;  // of CPU time between two launches
  Bytes memory;
};

struct Machine {
  Machine(const Chip& on, const std::string& own_headers, const MachineLimits& most, bool saturate)
      : chip(on), limits(most), forms(on, saturate), sites(own_headers) {}

  // Refuses a file that cannot be loaded, or whose constructors do not return.
  const LoadedPass& load(const std::string& object, const std::string& file);
  // Makes the files' own tables part of GM. They come after the buffers that are there so far.
  void add_constants();

  const Chip& chip;
  MachineLimits limits;
  Forms forms;
  Repeats repeats;
  CallSites sites;
  DeviceMemory memory;
  std::deque<LoadedPass> passes;
  int64_t allocations = 0;  // that compiled code has asked for
};

// A function of a file, as the passes that have it can call it.
struct PassFunction {
  const LoadedPass* pass = nullptr;
  const cxx::Callable* callable = nullptr;
};
using Function = PerCoreKind<PassFunction>;

// The bytes of each argument of a call.
class Arguments {
 public:
  void add(const void* bytes, size_t size);
  void* const* values() const { return values_.data(); }

 private:
  std::vector<std::unique_ptr<std::vector<uint8_t>>> held_;
  std::vector<void*> values_;
};

struct KernelCall {
  std::string name;
  Function function;
  int64_t blocks = 1;
  std::vector<void* const*> tasks;  // the arguments of each; a task has all the blocks
};

}  // namespace cubesim
