// Lets a platform's own memory time the cores' transfers, in place of the chip's L2 and HBM.
#pragma once

#include <functional>

#include "sim/memory/memory_target.h"

namespace cubesim {

class PlatformTiming : public MemoryTarget {
 public:
  // Sends one row, at a device address, and adds to the delay. It may wait.
  using SendRow = std::function<void(tlm::tlm_command, Bytes address, Bytes length, sc_core::sc_time& delay)>;

  PlatformTiming(const sc_core::sc_module_name& name, SendRow send_row)
      : MemoryTarget(name), send_row_(std::move(send_row)) {}

  // Throws what the first row that failed since the last call threw.
  void rethrow_failure();

 private:
  void accept(const Pending& pending) override;
  void serve(const Pending& pending);

  SendRow send_row_;
  std::exception_ptr failure_;
};

}  // namespace cubesim
