#include "sim/memory/l2_cache.h"

#include "models/cost.h"

namespace cubesim {
namespace {

constexpr int kEpochShift = 5;
constexpr uint32_t kDirty = 16;
constexpr uint32_t kSectors = 15;
constexpr int64_t kEpochsPerCapacity = 256;
// Keeps the table of epochs small for a chip with little or no L2.
constexpr int64_t kLeastEpochLines = 16;

// The baseline x86 has no instruction for this.
int64_t count_sectors(uint32_t bits) {
  return static_cast<int64_t>(0x4332322132212110 >> (bits & kSectors) * 4 & 15);
}

}  // namespace

L2Cache::L2Cache(Bytes capacity, const std::vector<Bytes>& argument_sizes)
    : capacity_lines_(capacity.count() / kLine.count()) {
  int64_t lines = 0;
  for (const Bytes size : argument_sizes) {
    first_lines_.push_back(lines);
    lines += ceil_div(size.count(), kLine.count());
  }
  stamps_ = Storage(Bytes(sizeof(uint32_t)) * lines);
}

Transfer L2Cache::access(size_t argument, const Runs& rows, bool write) {
  const int64_t requests = request_count(rows);
  int64_t touched = 0;
  if (capacity_lines_ == 0) {
    for (int64_t row = 0, start = rows.start; row < rows.count; ++row, start += rows.stride) {
      touched += (start + rows.length - 1) / kSector.count() - start / kSector.count() + 1;
    }
    return {{}, kSector * touched, write ? kSector * touched : Bytes(), requests};
  }
  uint32_t* stamps = reinterpret_cast<uint32_t*>(stamps_.data()) + first_lines_[argument];
  const auto now = static_cast<uint32_t>(epochs_.size() - 1);
  const uint32_t oldest = oldest_;
  int64_t hits = 0;
  int64_t lines = 0;
  int64_t dirty = 0;
  // The lines of a tile mostly come from one epoch, so they are taken out of it together.
  uint32_t leaving = 0;
  int64_t left = 0;
  const auto settle = [&] {
    epochs_[leaving].lines -= left;
    resident_ -= std::exchange(left, 0);
  };
  for (int64_t row = 0, start = rows.start; row < rows.count; ++row, start += rows.stride) {
    const uint64_t first = static_cast<uint64_t>(start) / kSector.count();
    const uint64_t last = static_cast<uint64_t>(start + rows.length - 1) / kSector.count();
    touched += static_cast<int64_t>(last - first + 1);
    uint32_t wanted = kSectors << first % 4 & kSectors;
    for (uint64_t line = first / 4; line <= last / 4; ++line, ++lines, wanted = kSectors) {
      if (line == last / 4) wanted &= kSectors >> (3 - last % 4);
      const uint32_t epoch = stamps[line] >> kEpochShift;
      uint32_t state = 0;
      if (epoch >= oldest) {
        state = stamps[line] & (kDirty | kSectors);
        if (epoch != leaving) settle();
        leaving = epoch;
        ++left;
        hits += count_sectors(state & wanted);
        if ((state & kDirty) != 0) epochs_[epoch].dirty_sectors -= count_sectors(state);
      }
      state |= wanted | (write ? kDirty : 0);
      if ((state & kDirty) != 0) dirty += count_sectors(state);
      stamps[line] = now << kEpochShift | state;
    }
  }
  settle();
  epochs_[now].lines += lines;
  epochs_[now].dirty_sectors += dirty;
  resident_ += lines;
  return {kSector * hits, kSector * (touched - hits), evict(), requests};
}

Bytes L2Cache::evict() {
  if (epochs_.back().lines >= std::max(capacity_lines_ / kEpochsPerCapacity, kLeastEpochLines))
    epochs_.emplace_back();
  int64_t dirty = 0;
  for (; resident_ > capacity_lines_ && oldest_ + 1 < epochs_.size(); ++oldest_) {
    resident_ -= epochs_[oldest_].lines;
    dirty += epochs_[oldest_].dirty_sectors;
  }
  return kSector * dirty;
}

}  // namespace cubesim
