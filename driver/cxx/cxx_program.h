// A C++ file, built and loaded, with the function that is to be called.
#pragma once

#include "driver/cxx/compile.h"
#include "driver/launch/input_files.h"
#include "driver/launch/setup.h"
#include "sim/compiled/host_code.h"

namespace cubesim {

// This and all that uses it is for a child process: users' code runs as soon as it is loaded.
std::unique_ptr<Machine> machine_for(const Setup& setup, const CxxRequest& request);

// The one that --kernel names, or else main, or else the only kernel.
const Definition& entry_of(const Build& build, const std::string& path,
                           const std::optional<std::string>& kernel);

class CxxProgram {
 public:
  enum class Entry : uint8_t { kMain, kKernel, kLauncher };

  CxxProgram(Machine& machine, const std::string& path, const RunRequest& request);

  Machine& machine() const { return machine_; }
  const std::string& path() const { return path_; }
  const Build& build() const { return build_; }
  Entry entry() const { return entry_; }
  const std::string& name() const { return name_; }

  void add_inputs(InputFiles& inputs) const;

  // Unless the entry is main.
  const Function& function() const { return function_; }
  const cxx::Callable& callable() const;
  const std::vector<std::string>& parameter_names() const { return parameter_names_; }

  // Runs main, and then the destructors of its global variables.
  int call_main(std::vector<std::string> arguments) const;
  void finish_main() const { main_pass_->finish(); }

  KernelCall call_of(const HostCode::Request& launch) const;
  // The names of a kernel's parameters, if its definition is known.
  std::vector<std::string> parameter_names_of(const std::string& kernel) const;

 private:
  const Definition* kernel_in(CoreKind kind, const std::string& name) const;

  Machine& machine_;
  std::string path_, name_;
  Build build_;
  Entry entry_;
  PerCoreKind<const LoadedPass*> passes_{};
  const LoadedPass* main_pass_ = nullptr;
  Function function_;
  std::vector<std::string> parameter_names_;
};

}  // namespace cubesim
