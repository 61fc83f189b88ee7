#include "isa/arithmetic/values.h"

#include "isa/numbers/convert.h"

namespace cubesim {

void read_values(const Memories& memories, const Tile& tile, int64_t rows, int64_t cols,
                 std::vector<double>& values) {
  static thread_local std::vector<uint8_t> codes;
  codes.resize(tile.rows * tile.cols * host_bytes(tile.type));
  values.resize(rows * cols);
  gather_tile(codes.data(), memories.of(tile), tile);
  decode_run(tile.type, codes.data(), tile.rows * tile.cols, values.data());
  if (tile.rows == rows && tile.cols == cols) return;
  // Backwards, so that it can spread in place.
  for (int64_t row = rows - 1; row >= 0; --row) {
    const int64_t from = tile.rows == 1 ? 0 : row * tile.cols;
    for (int64_t col = cols - 1; col >= 0; --col)
      values[row * cols + col] = values[from + (tile.cols == 1 ? 0 : col)];
  }
}

void write_values(const Memories& memories, const Tile& tile, const std::vector<double>& values) {
  static thread_local std::vector<uint8_t> codes;
  codes.resize(values.size() * host_bytes(tile.type));
  encode_run(tile.type, values.data(), std::ssize(values), codes.data(), Overflow::kPropagate);
  scatter_tile(memories.of(tile), tile, codes.data());
}

}  // namespace cubesim
