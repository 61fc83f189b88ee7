#include "sim/effects/effects.h"

#include "isa/numbers/convert.h"

namespace cubesim {
namespace {

// A transfer into L1 zeroes the rest of each last line.
void zero_line_ends(const Op& op, const Memories& memories) {
  Tile rest = op.touched(Role::kOut);
  const int64_t filled = by_column(rest.layout) ? op.out().rows : op.out().cols;
  (by_column(rest.layout) ? rest.row : rest.col) += filled;
  (by_column(rest.layout) ? rest.rows : rest.cols) -= filled;
  fill_tile(memories.of(rest), rest, 0);
}

}  // namespace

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

void execute(const Op& op, const Memories& memories) {
  const Tile& out = op.out();
  switch (op.opcode) {
    case Opcode::kLoad:
      copy_tile(memories.of(out), out, memories.of(op.a()), op.a());
      return zero_line_ends(op, memories);
    case Opcode::kStore:
      if (op.on(Attr::kAtomic)) return execute_conversion(op, memories);
      return copy_tile(memories.of(out), out, memories.of(op.a()), op.a());
    case Opcode::kMove:
      if (out.type != op.a().type) return execute_conversion(op, memories);
      return copy_tile(memories.of(out), op.touched(Role::kOut), memories.of(op.a()), op.touched(Role::kA));
    case Opcode::kFill: return fill_tile(memories.of(out), out, encode(out.type, op.p));
    case Opcode::kMmad: return execute_mmad(op, memories);
    case Opcode::kFixpipe: execute_conversion(op, memories); return zero_line_ends(op, memories);
    case Opcode::kVcast: return execute_conversion(op, memories);
    default: return execute_vector(op, memories);
  }
}

}  // namespace cubesim
