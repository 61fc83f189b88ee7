// What a device is asked to run: kernels in order, on buffers in its address space.
#pragma once

#include <functional>

#include "models/chip.h"
#include "sim/events/events.h"

namespace cubesim {

// Two buffers may share addresses. Their host bytes must then be shared in the same way.
struct Buffer {
  std::string name;
  Bytes address, size;
  uint8_t* bytes = nullptr;  // a timing-only run needs them only where a scalar is read
  Bytes slack;               // allocated past its end, so that a read can run over that far
};

// How a kernel without flags is timed.
enum class FlaglessSync : uint8_t { kAssembler, kIdeal };

struct Launch {
  std::vector<KernelSource*> kernels;
  std::vector<Buffer> buffers;  // a GM tile's `argument` is a position here
  int cores = 0;                // 0 for all
  bool values = true;           // and hazards
  bool hazards_only = false;    // with `values`: look for hazards, but change no byte
  int threads = 1;
  std::vector<Listener*> listeners;
  std::function<void(double)> progress;
  // It has the buffers of the device's last launch, and what that left undefined in them still is.
  bool follows_on = false;
  FlaglessSync sync = FlaglessSync::kAssembler;
  bool finds_critical_path = false;
  // For a listener that needs to hear of the instructions as simulated time passes. Otherwise the pipes of a
  // timing-only run may go ahead between transfers.
  bool in_time_order = false;

  // The cube cores that the largest kernel keeps busy.
  int groups_on(const Chip& chip) const {
    int64_t most = 1;
    for (const KernelSource* kernel : kernels)
      most = std::max(most, ceil_div(kernel->info().blocks, blocks_per_group(kernel->info(), chip)));
    return static_cast<int>(std::min<int64_t>(most, cores > 0 ? cores : chip.cores));
  }

  // The blocks of `kernel` that run at one time.
  int resident_blocks(const KernelInfo& kernel, const Chip& chip) const {
    return static_cast<int>(std::min(kernel.blocks, groups_on(chip) * blocks_per_group(kernel, chip)));
  }

  static int64_t blocks_per_group(const KernelInfo& kernel, const Chip& chip) {
    return kernel.per_vector_core ? chip.vectors_per_core : 1;
  }
};

}  // namespace cubesim
