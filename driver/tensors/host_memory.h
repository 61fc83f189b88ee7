// GM on the host. Most arguments are their tensor's own bytes; NZ and 4-bit ones are packed copies.
#pragma once

#include "driver/tensors/argument_memory.h"
#include "driver/tensors/source.h"
#include "sim/interpreter/program_call.h"

namespace cubesim {

// The bytes that an argument of this shape takes in GM.
Bytes gm_size(const Argument& argument, const Shape& shape);
bool is_repacked(const Argument& argument);

class HostMemory : public ArgumentMemory {
 public:
  // One tensor for each argument, which may be null if nothing will ask for its bytes.
  HostMemory(const ProgramCall& call, std::vector<TensorPtr> tensors)
      : HostMemory(call, std::move(tensors), argument_uses(*call.program)) {}
  HostMemory(const ProgramCall& call, std::vector<TensorPtr> tensors, std::vector<ArgumentUse> uses);
  std::span<uint8_t> bytes(size_t argument);
  std::vector<Buffer> place(Device& device) override;
  void write_back() override;

 private:
  const ProgramCall& call_;
  const Program& program_;
  std::vector<TensorPtr> tensors_;
  std::vector<Storage> packed_;
  std::vector<ArgumentUse> uses_;
};

}  // namespace cubesim
