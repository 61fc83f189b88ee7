#pragma once

#include <span>

#include "isa/op/core_spec.h"

namespace cubesim {

// One core's view of memory, on which instructions have their effects.
struct Memories {
  const CoreSpec* core;
  PerSpace<uint8_t*> buffers;  // the UBs of a cube core's vector cores follow each other
  std::span<uint8_t* const> arguments;

  uint8_t* of(const Tile& tile) const {
    if (tile.space == Space::kGm) return arguments[tile.argument];
    return buffers[tile.space] + tile.owner * core->capacity[Space::kUb].count();
  }
};

}  // namespace cubesim
