// A tile's window as f64 values, row by row.
#pragma once

#include <vector>

#include "isa/op/memories.h"

namespace cubesim {

// An extent of 1 is repeated to fill rows x cols.
void read_values(const Memories& memories, const Tile& tile, int64_t rows, int64_t cols,
                 std::vector<double>& values);
void write_values(const Memories& memories, const Tile& tile, const std::vector<double>& values);

}  // namespace cubesim
