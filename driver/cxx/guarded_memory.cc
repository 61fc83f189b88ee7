#include "driver/cxx/guarded_memory.h"

#include <cstring>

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
  originals_ = owner_.place(device);
  DeviceMemory& memory = machine_.memory;
  memory.clear();
  for (const Buffer& original : originals_) {
    const size_t position = memory.allocate(original.name, original.size);
    if (original.bytes != nullptr)
      std::memcpy(memory.buffers()[position].bytes, original.bytes, original.size.count());
  }
  machine_.add_constants();
  place_buffers(memory, device);
  return memory.buffers();
}

void GuardedMemory::write_back() {
  for (size_t i = 0; i < originals_.size(); ++i) {
    const Buffer& original = originals_[i];
    const Buffer& copy = machine_.memory.buffers()[i];
    // A launcher may have freed it.
    if (original.bytes == nullptr || copy.size != original.size) continue;
    if (std::memcmp(original.bytes, copy.bytes, copy.size.count()) != 0)
      std::memcpy(original.bytes, copy.bytes, copy.size.count());
  }
  owner_.write_back();
}

}  // namespace cubesim
