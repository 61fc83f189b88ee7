// Arguments in the memory that compiled code sees, where each has slack after it and traps around it.
#pragma once

#include "driver/tensors/argument_memory.h"
#include "sim/compiled/machine.h"

namespace cubesim {

// Gives an address to each of the memory's buffers that has none yet.
void place_buffers(DeviceMemory& memory, Device& device);

class GuardedMemory : public ArgumentMemory {
 public:
  GuardedMemory(Machine& machine, ArgumentMemory& owner) : machine_(machine), owner_(owner) {}
  // The files' constants follow the arguments.
  std::vector<Buffer> place(Device& device) override;
  void write_back() override;

 private:
  Machine& machine_;
  ArgumentMemory& owner_;
  std::vector<Buffer> originals_;
};

}  // namespace cubesim
