#include "sim/compiled/device_memory.h"

#include <sys/mman.h>

namespace cubesim {
namespace {

// So wide that a stray pointer does not land in another buffer, and a plain access through it traps.
const Bytes kGuard = affordable(mebibytes(128));

Bytes guard_of(const Buffer& buffer) { return buffer.slack == Bytes() ? Bytes() : kGuard; }
uintptr_t reach_of(const Buffer& buffer) {
  return reinterpret_cast<uintptr_t>(buffer.bytes) - guard_of(buffer).count();
}

}  // namespace

Bytes DeviceMemory::total() const {
  Bytes sum;
  for (const Buffer& buffer : buffers_) sum += buffer.size;
  return sum;
}

size_t DeviceMemory::add(Buffer buffer, GuardedPages pages) {
  const size_t position = std::ranges::find(buffers_, nullptr, &Buffer::bytes) - buffers_.begin();
  buffers_.resize(std::max(buffers_.size(), position + 1));
  pages_.resize(buffers_.size());
  by_reach_[reach_of(buffer)] = position;
  buffers_[position] = std::move(buffer);
  pages_[position] = std::move(pages);
  return position;
}

size_t DeviceMemory::allocate(std::string name, Bytes size, std::span<uint8_t> lent) {
  GuardedPages pages(size + kAllocationSlack, kGuard, lent);
  // Each row of a tile lies on another small page, which would overflow the host's TLB.
  if (size >= mebibytes(4) && lent.empty()) madvise(pages.data(), size.count(), MADV_HUGEPAGE);
  Buffer buffer{.name = std::move(name), .size = size, .bytes = pages.data(), .slack = kAllocationSlack};
  return add(std::move(buffer), std::move(pages));
}

size_t DeviceMemory::add_constants(std::span<uint8_t> bytes) {
  return add({.name = kConstantsName, .size = Bytes(std::ssize(bytes)), .bytes = bytes.data()}, {});
}

bool DeviceMemory::release(const void* bytes) {
  const std::optional<size_t> position = find(reinterpret_cast<uintptr_t>(bytes));
  if (!position || buffers_[*position].bytes != bytes || is_constant(*position)) return false;
  by_reach_.erase(reach_of(buffers_[*position]));
  buffers_[*position] = {};
  pages_[*position] = {};
  return true;
}

void DeviceMemory::clear() { *this = {}; }

std::optional<size_t> DeviceMemory::find(uintptr_t pointer) const {
  auto after = by_reach_.upper_bound(pointer);
  if (after == by_reach_.begin()) return std::nullopt;
  const size_t position = (--after)->second;
  const Buffer& buffer = buffers_[position];
  if (offset_in(position, pointer) >= (buffer.size + guard_of(buffer)).count()) return std::nullopt;
  return position;
}

}  // namespace cubesim
