#include "sim/checks/tile_writes.h"

namespace cubesim {
namespace {

Bytes end_of_box(Tile tile) {
  tile.row = 0;
  tile.col = 0;
  return Bytes(Geometry(tile.with_extents(tile.padded_rows(), tile.padded_cols())).end_byte());
}

}  // namespace

bool is_cube_tile(const Tile& tile) {
  const bool in_l0 = tile.space == Space::kL0a || tile.space == Space::kL0b || tile.space == Space::kL0c;
  return in_l0 && is_fractal(tile.layout);
}

int64_t fractal_pitch(const Tile& tile) {
  if (tile.pitch != 0) return tile.pitch;
  return tile.layout == Layout::kNz || tile.layout == Layout::kNn ? tile.padded_rows() : tile.padded_cols();
}

void TileWrites::add(const Tile& window, const Site& site, bool is_sum) {
  const auto [entry, is_new] = writes_.try_emplace(Bytes(window.address));
  Write& write = entry->second;
  if (is_new || write.window != window) write.box_end = end_of_box(window);
  write.window = window;
  write.site = &site;
  write.unread_sum = is_sum;
  // A tile that started inside this one is gone, unless the two interleave as parts of a larger one.
  if (window.pitch == 0 && window.rows == window.box_rows && window.cols == window.box_cols)
    writes_.erase(std::next(entry), writes_.lower_bound(write.box_end));
}

bool TileWrites::Write::covers(const Tile& part) const {
  const int64_t byte = Geometry(part).first_byte();
  bool found = false;
  Geometry(window).for_each_runs([&](const Runs& runs) {
    if (byte >= runs.start && byte < runs.end())
      found |= runs.count == 1 || (byte - runs.start) % runs.stride < runs.length;
  });
  return found;
}

void TileWrites::forget(const Tile& window) {
  const Geometry geometry(window);
  writes_.erase(writes_.lower_bound(Bytes(geometry.first_byte())),
                writes_.lower_bound(Bytes(geometry.end_byte())));
}

void TileWrites::note_read(const Tile& window) {
  const Geometry geometry(window);
  for (auto& [address, write] : writes_) {
    if (address.count() < geometry.end_byte() && geometry.first_byte() < write.box_end.count())
      write.unread_sum = false;
  }
}

const TileWrites::Write* TileWrites::at(Bytes address) const {
  const auto found = writes_.find(address);
  return found == writes_.end() ? nullptr : &found->second;
}

const TileWrites::Write* TileWrites::with_box_around(const Tile& window) const {
  const Geometry geometry(window);
  const auto after = writes_.upper_bound(Bytes(geometry.first_byte()));
  if (after == writes_.begin()) return nullptr;
  const Write& write = std::prev(after)->second;
  return Bytes(geometry.end_byte()) <= write.box_end ? &write : nullptr;
}

}  // namespace cubesim
