// GM as compiled code sees it: host memory, in which any pointer stands for a place in one of the buffers.
#pragma once

#include <map>
#include <optional>

#include "sim/compiled/guarded_pages.h"
#include "sim/events/launch.h"

namespace cubesim {

// The chip pads its allocations, and correct kernels rely on that when they load a last tile whole.
inline constexpr Bytes kAllocationSlack = kibibytes(64);
inline constexpr size_t kMaxAllocations = 4096;

class DeviceMemory {
 public:
  // By position. A free position has no bytes, and the next allocation takes it. The caller gives addresses.
  std::vector<Buffer>& buffers() { return buffers_; }
  const std::vector<Buffer>& buffers() const { return buffers_; }
  Bytes total() const;

  // Returns its position. It starts as zeros, or as the bytes of a Storage that are `lent` to it until it is
  // released.
  size_t allocate(std::string name, Bytes size, std::span<uint8_t> lent = {});
  // Tables in the compiled file itself, which kernels may load from.
  size_t add_constants(std::span<uint8_t> bytes);
  bool is_constant(size_t position) const { return buffers_[position].slack == Bytes(); }
  bool release(const void* bytes);
  void clear();

  // The buffer that a pointer is in or, failing that, has most likely strayed from.
  std::optional<size_t> find(uintptr_t pointer) const;
  int64_t offset_in(size_t position, uintptr_t pointer) const {
    return static_cast<int64_t>(pointer - reinterpret_cast<uintptr_t>(buffers_[position].bytes));
  }

  static constexpr const char* kConstantsName = "the file's constants";

 private:
  size_t add(Buffer buffer, GuardedPages pages);

  std::vector<Buffer> buffers_;
  std::vector<GuardedPages> pages_;
  std::map<uintptr_t, size_t> by_reach_;  // by the first address that counts as each one's
};

}  // namespace cubesim
