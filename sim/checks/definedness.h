// Which bytes of one memory hold data, and for the others a label that says where they come from.
#pragma once

#include "sim/checks/byte_set.h"

namespace cubesim {

using Label = uint8_t;
inline constexpr Label kNeverWritten = 0;

// A rectangle of undefined elements, placed within a window.
struct Patch {
  int64_t row, col, rows, cols;
  Label label;

  Patch transposed() const { return {.row = col, .col = row, .rows = cols, .cols = rows, .label = label}; }
  Tile of(const Tile& window) const {
    Tile tile = window.with_extents(rows, cols);
    tile.row += row;
    tile.col += col;
    return tile;
  }
};
using Patches = std::vector<Patch>;

// Cuts patches that do not overlap into bands: those of a band have the same rows, and follow each other.
Patches in_bands(const Patches& patches);

class Definedness {
 public:
  // In bands. None for most windows, which is found quickly.
  Patches undefined(const Tile& window) const;
  // The window holds data, but for the patches. Where two overlap the later one counts.
  void write(const Tile& window, const Patches& patches = {});
  // Leaves the rest of the window as it is.
  void spoil(const Tile& window, const Patches& patches);

 private:
  // A label, or this.
  static constexpr int kDefined = -1;

  int state_at(const Geometry& geometry, int bits, int64_t row, int64_t col) const;
  bool all_in_state(const Tile& tile, int state) const;

  ByteSet defined_;
  std::vector<Label> labels_;  // by byte; grows to the highest that has had one
};

}  // namespace cubesim
