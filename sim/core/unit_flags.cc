#include "sim/core/unit_flags.h"

namespace cubesim {
namespace {

constexpr int64_t kBlockBytes = 512;

bool fills(const Op& op) { return op.out().space == Space::kL0c; }

}  // namespace

UnitFlags::UnitFlags(Bytes l0c) : full_(ceil_div(l0c.count(), kBlockBytes)) {}

const UnitFlags::Blocks& UnitFlags::blocks_of(const Op& op) {
  const Tile& tile = fills(op) ? op.out() : op.a();
  Memo& memo = fills(op) ? filled_ : emptied_;
  if (memo.tile == tile) return memo.blocks;
  memo = {tile, Blocks(full_.size())};
  Geometry(tile.whole_fractals()).for_each_runs([&](const Runs& runs) {
    for (int64_t i = 0, start = runs.start; i < runs.count; ++i, start += runs.stride) {
      const int64_t first = start / kBlockBytes;
      const int64_t end = std::min<int64_t>(ceil_div(start + runs.length, kBlockBytes), std::ssize(full_));
      if (first < end) memo.blocks.set(first, end - first, true);
    }
  });
  return memo.blocks;
}

std::optional<Moment> UnitFlags::await(PipeUnit& unit, const Issued& op) {
  const Blocks& blocks = blocks_of(op);
  if (fills(op) ? blocks.intersects(full_) : !blocks.is_subset_of(full_)) return std::nullopt;
  Moment earliest_end;
  for (const Flip& flip : flips_) {
    if (!flip.blocks.intersects(blocks)) continue;
    unit.stall_until(flip.start, *op.site, Stall::kUnderUnitFlag);
    earliest_end.no_earlier_than(flip.end);
  }
  return earliest_end;
}

void UnitFlags::flip(const Issued& op, Signal start, Moment end) {
  const Blocks& blocks = blocks_of(op);
  full_ ^= blocks;
  for (Flip& older : flips_) older.blocks -= blocks;
  std::erase_if(flips_, [](const Flip& older) { return older.blocks.none(); });
  flips_.push_back({blocks, std::move(start), std::move(end)});
}

const Site* UnitFlags::undrained() const {
  const auto found =
      std::ranges::find_if(flips_, [&](const Flip& flip) { return flip.blocks.intersects(full_); });
  return found == flips_.end() ? nullptr : found->start.site;
}

}  // namespace cubesim
