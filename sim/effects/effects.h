// What each instruction does to the bytes. Plain C++: no time, no SystemC.
#pragma once

#include <span>

#include "isa/op.h"
#include "models/chip.h"

namespace cubesim {

// One core's view of memory.
struct Memories {
  const Chip* chip;
  PerSpace<uint8_t*> buffers;
  std::span<uint8_t* const> arguments;

  uint8_t* of(const Tile& tile) const {
    return tile.space == Space::kGm ? arguments[tile.argument] : buffers[tile.space];
  }
};

// The op has passed check_op.
void execute(const Op& op, const Memories& memories);

void execute_mmad(const Op& op, const Memories& memories);
void execute_vector(const Op& op, const Memories& memories);
// The fixpipe's conversion, which stores and the vector unit's cast share: ReLU, scale, rounding, atomics.
void execute_conversion(const Op& op, const Memories& memories);

// The window of `tile`, row by row, with an extent of 1 repeated to fill rows x cols.
void read_values(const Memories& memories, const Tile& tile, int64_t rows, int64_t cols,
                 std::vector<double>& values);
void write_values(const Memories& memories, const Tile& tile, const std::vector<double>& values);

}  // namespace cubesim
