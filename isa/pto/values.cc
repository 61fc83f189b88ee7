#include "isa/pto/values.h"

namespace cubesim::pto {

Bytes size_of(const TileHandle& tile) {
  Layout layout = tile.layout;
  if (layout == Layout::kNative) {
    const bool flat = tile.space == Space::kBt || tile.space == Space::kFb;
    const bool right = tile.space == Space::kL0b || tile.space == Space::kScaleB;
    layout = flat ? Layout::kNd : (right ? Layout::kZn : Layout::kNz);
  }
  const Tile box{.space = tile.space,
                 .type = tile.type,
                 .layout = layout,
                 .box_rows = tile.rows,
                 .box_cols = tile.cols,
                 .rows = tile.rows,
                 .cols = tile.cols,
                 .pitch = tile.pitch};
  return tile.pitch == 0 || box.empty() ? box.box_size() : Bytes(Geometry(box).end_byte());
}

}  // namespace cubesim::pto
