#include "sim/checks/definedness.h"

#include <algorithm>
#include <bit>

namespace cubesim {
namespace {

// A byte that a 4-bit tile shares with its neighbour stays defined, so that the neighbour is never blamed.
Tile whole_bytes_within(Tile tile) {
  if (bits_of(tile.type) != 4) return tile;
  int64_t& first = by_column(tile.layout) ? tile.row : tile.col;
  int64_t& count = by_column(tile.layout) ? tile.rows : tile.cols;
  const int64_t end = (first + count) / 2 * 2;
  first = round_up(first, 2);
  count = end - first;
  return tile;
}

}  // namespace

Patches in_bands(const Patches& patches) {
  std::vector<int64_t> cuts;
  for (const Patch& patch : patches) cuts.insert(cuts.end(), {patch.row, patch.row + patch.rows});
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  Patches bands;
  for (const Patch& patch : patches) {
    for (auto cut = std::ranges::lower_bound(cuts, patch.row); *cut < patch.row + patch.rows; ++cut)
      bands.push_back({.row = cut[0],
                       .col = patch.col,
                       .rows = cut[1] - cut[0],
                       .cols = patch.cols,
                       .label = patch.label});
  }
  std::ranges::stable_sort(bands, {}, &Patch::row);
  return bands;
}

int Definedness::state_at(const Geometry& geometry, int bits, int64_t row, int64_t col) const {
  const int64_t first = geometry.offset(row, col) * bits / 8;
  for (int64_t byte = first; byte < first + ceil_div(bits, 8); ++byte) {
    if (!defined_.contains(byte)) return byte < std::ssize(labels_) ? labels_[byte] : kNeverWritten;
  }
  return kDefined;
}

bool Definedness::all_in_state(const Tile& tile, int state) const {
  if (!defined_.all(tile, state == kDefined)) return false;
  if (state == kDefined) return true;
  int different = 0;
  Geometry(tile).for_each_runs([&](const Runs& runs) {
    for (int64_t i = 0, start = runs.start; i < runs.count; ++i, start += runs.stride) {
      const int64_t end = std::min<int64_t>(start + runs.length, std::ssize(labels_));
      for (int64_t byte = start; byte < end; ++byte) different |= labels_[byte] ^ state;
      if (end < start + runs.length) different |= state ^ kNeverWritten;
    }
  });
  return different == 0;
}

// A row is cut into stretches of one state, and as many of the rows below as are cut alike go with it.
Patches Definedness::undefined(const Tile& window) const {
  Patches patches;
  if (window.empty() || defined_.all(window, true)) return patches;
  struct Stretch {
    int64_t col, cols;
    int state;
  };
  const Geometry geometry(window);
  std::vector<Stretch> stretches;
  for (int64_t row = 0, height = 1; row < window.rows; row += height) {
    stretches.clear();
    for (int64_t col = 0; col < window.cols; ++col) {
      const int state = state_at(geometry, bits_of(window.type), row, col);
      if (stretches.empty() || stretches.back().state != state) stretches.push_back({col, 0, state});
      ++stretches.back().cols;
    }
    const auto are_alike = [&](int64_t first, int64_t rows) {
      return first + rows <= window.rows && std::ranges::all_of(stretches, [&](const Stretch& stretch) {
               return all_in_state(Patch{first, stretch.col, rows, stretch.cols}.of(window), stretch.state);
             });
    };
    height = 1;
    for (auto more = static_cast<int64_t>(std::bit_floor<uint64_t>(window.rows - row)); more > 0; more /= 2) {
      if (are_alike(row + height, more)) height += more;
    }
    for (const Stretch& stretch : stretches) {
      if (stretch.state != kDefined)
        patches.push_back({row, stretch.col, height, stretch.cols, static_cast<Label>(stretch.state)});
    }
  }
  return patches;
}

void Definedness::write(const Tile& window, const Patches& patches) {
  defined_.assign(window, true);
  spoil(window, patches);
}

void Definedness::spoil(const Tile& window, const Patches& patches) {
  for (const Patch& patch : patches) {
    const Tile tile = whole_bytes_within(patch.of(window));
    if (tile.empty()) continue;
    defined_.assign(tile, false);
    const Geometry geometry(tile);
    labels_.resize(std::max<size_t>(labels_.size(), geometry.end_byte()));
    geometry.for_each_runs([&](const Runs& runs) {
      for (int64_t i = 0; i < runs.count; ++i)
        std::fill_n(labels_.begin() + runs.start + i * runs.stride, runs.length, patch.label);
    });
  }
}

}  // namespace cubesim
