// The tiles last written in one of a core's buffers, by address: their boxes, their pitches, and whether a
// sum has been read.
#pragma once

#include <map>

#include "sim/stream/source.h"

namespace cubesim {

// Whether the tile is one whose pitch the cube fixes.
bool is_cube_tile(const Tile& tile);
// The lines in a column of fractals; for zZ, the elements in a row of them.
int64_t fractal_pitch(const Tile& tile);

class TileWrites {
 public:
  struct Write {
    Tile window;
    const Site* site;
    Bytes box_end;
    bool unread_sum;

    // Whether the window that was written has the first byte of `part`.
    bool covers(const Tile& part) const;
  };

  void add(const Tile& window, const Site& site, bool is_sum);
  void forget(const Tile& window);
  void note_read(const Tile& window);

  // Each is null if there is none.
  const Write* at(Bytes address) const;
  const Write* with_box_around(const Tile& window) const;

 private:
  std::map<Bytes, Write> writes_;
};

}  // namespace cubesim
