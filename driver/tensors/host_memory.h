// GM on the host. Most arguments are their tensor's own bytes; NZ and 4-bit ones are packed copies.
#pragma once

#include "driver/tensors/source.h"
#include "sim/launch.h"

namespace cubesim {

// The bytes that an argument of this shape takes in GM.
Bytes gm_size(const Argument& argument, const Shape& shape);
bool is_repacked(const Argument& argument);

class HostMemory : public GlobalMemory {
 public:
  // A tensor may be null if nothing will ask for its bytes.
  HostMemory(const Program& program, std::vector<TensorPtr> tensors);
  std::span<uint8_t> bytes(size_t argument) override;
  // Brings the tensors that the program writes up to date.
  void read_back();

 private:
  const Program& program_;
  std::vector<TensorPtr> tensors_;
  std::vector<Storage> packed_;
};

}  // namespace cubesim
