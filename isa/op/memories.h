#pragma once

#include <span>

#include "isa/op/core_spec.h"

namespace cubesim {

// One core's view of memory, on which instructions have their effects.
struct Memories {
  const CoreSpec* core;
  PerSpace<uint8_t*> buffers;
  std::span<uint8_t* const> arguments;

  uint8_t* of(const Tile& tile) const {
    return tile.space == Space::kGm ? arguments[tile.argument] : buffers[tile.space];
  }
};

}  // namespace cubesim
