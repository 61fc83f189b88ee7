#include "sim/memory/l2_cache.h"

#include <algorithm>
#include <bit>

#include "models/chip.h"

namespace cubesim {
namespace {

constexpr int kEpochShift = 5;
constexpr uint32_t kDirty = 16;
constexpr uint32_t kSectors = 15;
constexpr int64_t kEpochsPerCapacity = 256;
// Keeps the table of epochs small for a chip with little or no L2.
constexpr int64_t kLeastEpochLines = 16;

// The bits set in each mask of sectors. The baseline x86 has no instruction for this.
constexpr std::array<uint8_t, 16> kSectorCount = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
static_assert(Timing::kSectorsPerLine == 4);

int64_t count_sectors(uint32_t state) { return kSectorCount[state & kSectors]; }

}  // namespace

L2Cache::L2Cache(Bytes capacity, Bytes sector)
    : sector_(sector),
      sector_shift_(std::countr_zero<uint64_t>(sector.count())),
      capacity_lines_(capacity.count() / (sector * Timing::kSectorsPerLine).count()) {}

void L2Cache::cover(Bytes end) {
  const Bytes needed =
      Bytes(sizeof(uint32_t)) * ceil_div(end.count(), (sector_ * Timing::kSectorsPerLine).count());
  if (needed <= stamps_.size()) return;
  Storage larger(needed);
  std::ranges::copy(stamps_.span(), larger.data());
  stamps_ = std::move(larger);
}

Transfer L2Cache::bypass(const Runs& rows, Access access) const {
  int64_t touched = 0;
  for (int64_t row = 0, start = rows.start; row < rows.count; ++row, start += rows.stride)
    touched += ((start + rows.length - 1) >> sector_shift_) - (start >> sector_shift_) + 1;
  return {.misses = sector_ * touched, .written_back = access != Access::kRead ? sector_ * touched : Bytes()};
}

Transfer L2Cache::access(const Runs& rows, Access access) {
  if (capacity_lines_ == 0) return bypass(rows, access);
  const bool write = access != Access::kRead;
  const int shift = sector_shift_;
  int64_t touched = 0;
  auto* stamps = reinterpret_cast<uint32_t*>(stamps_.data());
  int64_t hits = 0;
  // Rows that are whole lines apart ask for the same sectors, so the first stands for them all.
  const int64_t lines_apart = rows.stride >> (shift + 2);
  const int64_t alike = lines_apart << (shift + 2) == rows.stride ? rows.count : 1;
  // The lines of a tile were mostly last used together, so a run of like ones is accounted for at once.
  Change change;
  const auto touch_column = [&](uint64_t line, uint32_t wanted) {
    for (int64_t left = alike; left > 0;) {
      if (stamps[line] != change.before || wanted != change.wanted) {
        hits += account_for(change);
        change = change_to(stamps[line], wanted, write);
      }
      change.lines += left;
      do {
        stamps[line] = change.after;
        line += lines_apart;
      } while (--left > 0 && stamps[line] == change.before);
      change.lines -= left;
    }
  };
  for (int64_t row = 0, start = rows.start; row < rows.count; row += alike, start += rows.stride) {
    const uint64_t first = static_cast<uint64_t>(start) >> shift;
    const uint64_t last = static_cast<uint64_t>(start + rows.length - 1) >> shift;
    touched += alike * static_cast<int64_t>(last - first + 1);
    uint32_t wanted = kSectors << first % 4 & kSectors;
    for (uint64_t line = first / 4; line <= last / 4; ++line, wanted = kSectors) {
      if (line == last / 4) wanted &= kSectors >> (3 - last % 4);
      touch_column(line, wanted);
    }
  }
  hits += account_for(change);
  const Bytes misses = sector_ * (touched - hits);
  return {.hits = sector_ * hits, .misses = misses, .written_back = evict(misses)};
}

void L2Cache::clean() {
  for (Epoch& epoch : epochs_) epoch.dirty_sectors = 0;
  first_dirty_ = static_cast<uint32_t>(epochs_.size());
  epochs_.emplace_back();
  unwritten_ = {};
}

inline bool L2Cache::is_dirty(uint32_t stamp) const {
  return (stamp & kDirty) != 0 && stamp >> kEpochShift >= first_dirty_;
}

inline L2Cache::Change L2Cache::change_to(uint32_t stamp, uint32_t wanted, bool write) const {
  const auto now = static_cast<uint32_t>(epochs_.size() - 1);
  const bool held = stamp >> kEpochShift >= oldest_;
  const uint32_t sectors = wanted | (held ? stamp & kSectors : 0);
  const bool dirty = write || (held && is_dirty(stamp));
  return {.before = stamp, .wanted = wanted, .after = now << kEpochShift | sectors | (dirty ? kDirty : 0)};
}

inline int64_t L2Cache::account_for(const Change& change) {
  const auto move_lines = [&](uint32_t stamp, int64_t lines) {
    Epoch& epoch = epochs_[stamp >> kEpochShift];
    epoch.lines += lines;
    if (is_dirty(stamp)) epoch.dirty_sectors += lines * count_sectors(stamp);
    resident_ += lines;
  };
  move_lines(change.after, change.lines);
  if (change.before >> kEpochShift < oldest_) return 0;
  move_lines(change.before, -change.lines);
  return change.lines * count_sectors(change.before & change.wanted);
}

Bytes L2Cache::evict(Bytes allocated) {
  if (epochs_.back().lines >= std::max(capacity_lines_ / kEpochsPerCapacity, kLeastEpochLines))
    epochs_.emplace_back();
  int64_t dirty = 0;
  for (; resident_ > capacity_lines_ && oldest_ + 1 < epochs_.size(); ++oldest_) {
    resident_ -= epochs_[oldest_].lines;
    dirty += epochs_[oldest_].dirty_sectors;
  }
  unwritten_ += sector_ * dirty;
  const Bytes written = std::min(unwritten_, allocated);
  unwritten_ = unwritten_ - written;
  return written;
}

}  // namespace cubesim
