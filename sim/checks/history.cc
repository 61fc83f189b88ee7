#include "sim/checks/history.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace cubesim {
namespace {

void add_overlap(const Runs& a, const Runs& b, Overlap& total) {
  for (int64_t i = 0, j = 0; i < a.count && j < b.count;) {
    const int64_t a_start = a.start + i * a.stride;
    const int64_t b_start = b.start + j * b.stride;
    const int64_t first = std::max(a_start, b_start);
    const int64_t end = std::min(a_start + a.length, b_start + b.length);
    if (first < end)
      total = {total ? std::min(total.first, Bytes(first)) : Bytes(first), total.size + Bytes(end - first)};
    ++(a_start + a.length < b_start + b.length ? i : j);
  }
}

auto window_key(const Touch& touch) {
  const Tile& tile = touch.tile;
  return std::tuple(touch.begin.count(), touch.end.count(), tile.rows, tile.cols, tile.pitch, tile.box_rows,
                    tile.box_cols, tile.layout, tile.type, tile.argument);
}

}  // namespace

Touch touch_of(const Op& op, const Tile& tile, uint32_t tick, int64_t sequence) {
  const Geometry geometry(tile);
  return {tile,      Bytes(geometry.first_byte()), Bytes(geometry.end_byte()), tick, op.line, sequence,
          op.opcode, op.on(Attr::kUnitFlag)};
}

Overlap overlap(const Touch& a, const Touch& b) {
  Overlap total;
  if (a.begin >= b.end || b.begin >= a.end || a.tile.argument != b.tile.argument) return total;
  Geometry(a.tile).for_each_runs([&](const Runs& one) {
    Geometry(b.tile).for_each_runs([&](const Runs& other) { add_overlap(one, other, total); });
  });
  return total;
}

void History::add(Pipe pipe, bool write, const Touch& touch) {
  List& list = lists_[pipe][write ? 1 : 0];
  list.touches.push_back(touch);
  if (list.touches.size() < 2 * list.distinct + 32) return;
  // A later touch of the same window by the same pipe races with whatever an earlier one would.
  std::set<decltype(window_key(touch))> seen;
  const auto kept = std::remove_if(list.touches.rbegin(), list.touches.rend(),
                                   [&](const Touch& old) { return !seen.insert(window_key(old)).second; });
  list.touches.erase(list.touches.begin(), kept.base());
  list.distinct = list.touches.size();
}

const Touch* History::newest(Pipe pipe, bool write, uint32_t known, const Touch& touch) const {
  const std::vector<Touch>& touches = lists_[pipe][write ? 1 : 0].touches;
  for (size_t i = touches.size(); i > 0 && touches[i - 1].tick > known; --i) {
    if (overlap(touches[i - 1], touch)) return &touches[i - 1];
  }
  return nullptr;
}

}  // namespace cubesim
