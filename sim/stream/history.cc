#include "sim/stream/history.h"

#include <algorithm>
#include <memory_resource>
#include <set>
#include <tuple>

namespace cubesim {
namespace {

// A short list stays in the host's cache.
constexpr size_t kSlack = 6;

void add_overlap(const Runs& a, const Runs& b, Overlap& total) {
  for (int64_t i = 0, j = 0; i < a.count && j < b.count;) {
    const int64_t a_start = a.start + i * a.stride;
    const int64_t b_start = b.start + j * b.stride;
    const int64_t first = std::max(a_start, b_start);
    const int64_t end = std::min(a_start + a.length, b_start + b.length);
    if (first < end)
      total = {total ? std::min(total.first, Bytes(first)) : Bytes(first), total.size + Bytes(end - first)};
    if (a_start + a.length < b_start + b.length) {
      ++i;
    } else {
      ++j;
    }
  }
}

auto window_key(const Footprint& footprint) {
  const Tile& tile = footprint.tile;
  return std::tuple(footprint.begin.count(), footprint.end.count(), tile.rows, tile.cols, tile.pitch,
                    tile.box_rows, tile.box_cols, tile.layout, tile.type, tile.argument);
}

// A later access to the same window by the same pipe races with whatever an earlier one would.
void keep_newest_of_each_window(std::vector<Footprint>& footprints) {
  std::array<std::byte, 2048> usual_room;
  std::pmr::monotonic_buffer_resource room(usual_room.data(), usual_room.size());
  std::pmr::set<decltype(window_key(footprints[0]))> seen(&room);
  const auto kept = std::remove_if(footprints.rbegin(), footprints.rend(), [&](const Footprint& old) {
    return !seen.insert(window_key(old)).second;
  });
  footprints.erase(footprints.begin(), kept.base());
}

}  // namespace

Footprint footprint_of(const Issued& op, const Tile& tile, uint32_t tick) {
  const Geometry geometry(tile);
  return {.tile = tile,
          .begin = Bytes(geometry.first_byte()),
          .end = Bytes(geometry.end_byte()),
          .tick = tick,
          .source = op.a().space,
          .sequence = op.sequence,
          .site = op.site,
          .def = op.def};
}

Overlap overlap(const Footprint& a, const Footprint& b) {
  Overlap total;
  if (a.begin >= b.end || b.begin >= a.end || a.tile.argument != b.tile.argument) return total;
  Geometry(a.tile).for_each_runs([&](const Runs& one) {
    Geometry(b.tile).for_each_runs([&](const Runs& other) { add_overlap(one, other, total); });
  });
  return total;
}

void History::add(Pipe pipe, Direction direction, const Footprint& footprint) {
  List& list = lists_[pipe][direction];
  // Only between instructions, since one may ask what came before its own accesses.
  if (list.footprints.size() >= 2 * list.distinct + kSlack && footprint.tick != list.latest_tick) {
    keep_newest_of_each_window(list.footprints);
    list.distinct = list.footprints.size();
  }
  list.footprints.push_back(footprint);
  list.latest_tick = footprint.tick;
}

const Footprint* History::newest(Pipe pipe, Direction direction, uint32_t known, const Footprint& footprint,
                                 uint32_t before) const {
  const std::vector<Footprint>& footprints = lists_[pipe][direction].footprints;
  for (size_t i = footprints.size(); i > 0 && footprints[i - 1].tick > known; --i) {
    if (footprints[i - 1].tick < before && overlap(footprints[i - 1], footprint)) return &footprints[i - 1];
  }
  return nullptr;
}

}  // namespace cubesim
