#include <mutex>

#include "sim/chip_module.h"

// The SystemC library refers to this even when the program has a `main` of its own.
extern "C" [[gnu::weak, gnu::visibility("default")]] int sc_main(int /*argc*/, char** /*argv*/) { return 1; }

namespace cubesim {
namespace {

// SystemC elaborates once per context, so each run gets a new one. This relies on two globals of the
// Accellera implementation, not on the standard.
class PrivateContext {
 public:
  PrivateContext()
      : outer_(std::exchange(sc_core::sc_curr_simcontext, nullptr)),
        outer_default_(std::exchange(sc_core::sc_default_global_context, nullptr)),
        own_(sc_core::sc_get_curr_simcontext()) {}
  PrivateContext(const PrivateContext&) = delete;
  PrivateContext& operator=(const PrivateContext&) = delete;
  ~PrivateContext() {
    own_.reset();
    sc_core::sc_curr_simcontext = outer_;
    sc_core::sc_default_global_context = outer_default_;
  }

 private:
  sc_core::sc_simcontext* outer_;
  sc_core::sc_simcontext* outer_default_;
  std::unique_ptr<sc_core::sc_simcontext> own_;
};

}  // namespace

Outcome simulate(const Chip& chip, const Launch& launch) {
  static std::mutex one_kernel;
  const std::lock_guard lock(one_kernel);
  const PrivateContext context;
  const bool vector = std::ranges::any_of(launch.program->kernels,
                                          [](const Kernel& kernel) { return !kernel.vector.empty(); });
  ChipModule module("chip", chip, launch.groups_on(chip), vector);
  sc_core::sc_get_curr_simcontext()->initialize(true);
  const auto run = [&](const Launch& one, bool keep_l2) {
    module.start(one, keep_l2);
    sc_core::sc_start();
    return module.outcome();
  };
  if (launch.warm_l2) {
    Launch rehearsal = launch;
    rehearsal.values = false;
    rehearsal.listeners.clear();
    run(rehearsal, false);
  }
  return run(launch, launch.warm_l2);
}

}  // namespace cubesim
