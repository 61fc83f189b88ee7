// A chip with its memory. It outlives its launches: buffers keep their addresses, and L2 stays warm.
#pragma once

#include <memory>
#include <span>

#include "sim/device/outcome.h"
#include "sim/events/launch.h"

namespace cubesim {

class ChipModule;
class MemoryTarget;

class Device {
 public:
  enum class Host : uint8_t {
    kAlone,     // in a SystemC context of its own; devices in several threads take turns
    kPlatform,  // a child of the module that is being built, to be run from one of the platform's threads
  };
  // Building a core takes time, so a device has only those that its launches will use.
  struct Size {
    int groups;
    bool vector_cores;
  };

  // `chip` must outlive it. In a platform, `memory` may take the place of the chip's own L2 and HBM.
  Device(const Chip& chip, Size size, Host host = Host::kAlone, MemoryTarget* memory = nullptr);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  static Size size_for(const Launch& launch, const Chip& chip);

  // The address of `size` new bytes, which start on a line of L2.
  Bytes allocate(Bytes size);
  // Makes it as new: frees every buffer, and empties L2.
  void reset();
  // Returns when the last kernel has ended or hung.
  Outcome run(const Launch& launch);
  // Runs it for what it leaves in L2. Its results are written back, so that the next launch owes nothing for
  // it.
  void warm_up(const Launch& launch);
  // Whether the last run threw.
  bool has_failed() const { return running_; }
  // For another process of a platform, while `run` waits. Applies all effects so far to the old host bytes;
  // the buffers from `address` on then use `bytes`, which the caller fills from the old.
  void move_bytes(Bytes address, std::span<uint8_t> bytes);

 private:
  class Context;

  const Chip& chip_;
  Size size_;
  std::unique_ptr<Context> context_;  // null in a platform
  std::unique_ptr<ChipModule> module_;
  Bytes end_of_memory_;
  bool running_ = false;
};

}  // namespace cubesim
