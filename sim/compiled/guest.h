// Compiled code as it runs, and cubesim's answers to what it asks. This class is the host's code; those
// derived from it take instructions or launches.
#pragma once

#include "sim/compiled/machine.h"

namespace cubesim {

// One core's share of a launch.
struct CoreTask {
  CoreKind kind;
  cxx::Core core;
  PassFunction function;
  void* const* arguments;
};

class Guest {
 public:
  Guest(Machine& machine, std::function<void()> body);
  // It is stopped after `patience` seconds without an instruction.
  Guest(Machine& machine, const CoreTask& task, double patience);
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  virtual ~Guest();

  static cxx::Engine& engine();
  // Runs until it suspends or ends. Throws what cubesim met while answering it, such as a refusal.
  void resume();
  const Fibre& fibre() const { return fibre_; }
  // "crashed: it reads or writes address 0", for a fibre that trapped.
  std::string trap_text() const;

 protected:
  using Fields = std::span<const cxx::Field>;

  // Each runs on the fibre, and may throw.
  virtual int64_t issue(const char* instruction, Fields fields);
  virtual void report(Severity severity, FindingKind kind, std::string message);
  virtual void declare(cxx::KernelKind /*kind*/) {}
  virtual void launch(const cxx::Callable& kernel, const char* name, int64_t blocks, void* const* arguments);
  // Goes in front of a complaint.
  virtual std::string place() { return text_of(call_site().chain[0]); }

  // Of the call that is being answered.
  Frames frames() const;
  const CallSite& call_site() { return machine_.sites.at(frames()); }
  Machine& machine() const { return machine_; }
  void suspend() { fibre_.suspend(); }
  [[noreturn]] void abandon() { fibre_.abandon(); }

 private:
  struct State {
    void* (*make)();
    void (*destroy)(void*);
    void* value;
  };
  friend struct EngineCalls;

  void* state(void* (*make)(), void (*destroy)(void*));
  void swap_statics();

  Machine& machine_;
  cxx::Core core_;
  Fibre fibre_;
  const void* frame_ = nullptr;
  std::vector<State> states_;
  std::span<uint8_t> statics_;
  std::vector<uint8_t> other_statics_;  // its own while it is suspended, and the host's while it runs
  std::exception_ptr failure_;
};

}  // namespace cubesim
