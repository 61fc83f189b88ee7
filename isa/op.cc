#include "isa/op.h"

#include <algorithm>

namespace cubesim {

void Op::size_windows() {
  for (Tile& tile : tiles) {
    if (!tile) continue;
    if (opcode == Opcode::kMmad && is_mx()) {
      if (&tile == &a()) tile.box_cols = round_up(tile.box_cols, kMxGranule);
      if (&tile == &b()) tile.box_rows = round_up(tile.box_rows, kMxGranule);
    }
    tile.rows = tile.box_rows - tile.row;
    tile.cols = tile.box_cols - tile.col;
  }
  if (opcode == Opcode::kMmad) {
    if (!on(Attr::kInit)) tiles[Role::kBias].space = Space::kNone;
    // The extra tiles may be larger than the part that is used.
    const auto clip = [&](Role role, int64_t rows, int64_t cols) {
      tiles[role].rows = std::min(tiles[role].rows, rows);
      tiles[role].cols = std::min(tiles[role].cols, cols);
    };
    clip(Role::kBias, tiles[Role::kBias].space == Space::kBt ? 1 : out().rows, out().cols);
    clip(Role::kSideA, out().rows, side_depth());
    clip(Role::kSideB, side_depth(), out().cols);
  } else if (opcode == Opcode::kRead) {
    tiles[Role::kA] = a().with_extents(1, 1);
  } else if (!is_vector(opcode)) {
    const Tile& measure = opcode == Opcode::kStore || opcode == Opcode::kFixpipe ? a() : out();
    const int64_t rows = has(Attr::kRows) ? attrs[Attr::kRows] : measure.rows;
    const int64_t cols = has(Attr::kCols) ? attrs[Attr::kCols] : measure.cols;
    for (const Role role : {Role::kOut, Role::kA}) {
      tiles[role].rows = rows;
      tiles[role].cols = cols;
    }
  }
  if (Tile& words = tiles[Role::kWords]) words = words.with_extents(1, out().cols);
}

Tile Op::touched(Role role) const {
  const Tile& tile = tiles[role];
  if (opcode == Opcode::kMmad) return is_fractal(tile.layout) ? tile.whole_fractals() : tile;
  if (opcode == Opcode::kMove && is_fractal(out().layout)) {
    const Tile grown = out().whole_fractals();
    const Tile& from = a();
    return tile.with_extents(std::max(tile.rows, std::min(grown.rows, from.padded_rows() - from.row)),
                             std::max(tile.cols, std::min(grown.cols, from.padded_cols() - from.col)));
  }
  const bool pads =
      role == Role::kOut && tile.space == Space::kL1 && opcode != Opcode::kFill && is_fractal(tile.layout);
  return pads ? tile.whole_lines() : tile;
}

}  // namespace cubesim
