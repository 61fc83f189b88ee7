#include "driver/cxx/guarded_memory.h"

namespace cubesim {

void place_buffers(DeviceMemory& memory, Device& device) {
  // No buffer then starts at 0, which stands for none.
  if (device.allocate(Bytes()) == Bytes()) device.allocate(Bytes(1));
  for (Buffer& buffer : memory.buffers()) {
    if (buffer.bytes != nullptr && buffer.address == Bytes())
      buffer.address = device.allocate(buffer.size + buffer.slack);
  }
}

std::vector<Buffer> GuardedMemory::place(Device& device) {
  DeviceMemory& memory = machine_.memory;
  memory.clear();
  for (const Buffer& original : owner_.place(device)) {
    const size_t lent = original.bytes != nullptr ? original.size.count() : 0;
    memory.allocate(original.name, original.size, {original.bytes, lent});
  }
  machine_.add_constants();
  place_buffers(memory, device);
  return memory.buffers();
}

void GuardedMemory::write_back() {
  machine_.memory.clear();
  owner_.write_back();
}

}  // namespace cubesim
