#pragma once

#include "sim/device/device.h"

namespace cubesim {

// Where a program's GM arguments are: in our tensors, or in the memory of someone else's platform.
class ArgumentMemory {
 public:
  virtual ~ArgumentMemory() = default;
  // A buffer in `device` for each GM argument, in order.
  virtual std::vector<Buffer> place(Device& device) = 0;
  // After the launch: brings what the program wrote to where its owner will look.
  virtual void write_back() = 0;
};

}  // namespace cubesim
