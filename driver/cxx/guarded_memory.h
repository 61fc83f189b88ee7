// Arguments in the memory that compiled code sees, where each has slack after it and traps around it.
#pragma once

#include "driver/tensors/argument_memory.h"
#include "sim/compiled/machine.h"

namespace cubesim {

// Gives an address to each of the memory's buffers that has none yet.
void place_buffers(DeviceMemory& memory, Device& device);

class GuardedMemory : public ArgumentMemory {
 public:
  // Each of the owner's buffers is a Storage, whose bytes it lends from `place` until `write_back`.
  GuardedMemory(Machine& machine, ArgumentMemory& owner) : machine_(machine), owner_(owner) {}
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory() override { machine_.memory.clear(); }

  // The files' constants follow the arguments.
  std::vector<Buffer> place(Device& device) override;
  void write_back() override;

 private:
  Machine& machine_;
  ArgumentMemory& owner_;
};

}  // namespace cubesim
