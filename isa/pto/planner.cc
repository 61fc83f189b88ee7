#include "isa/pto/planner.h"

#include <algorithm>

namespace cubesim::pto {
namespace {

constexpr int64_t kReservedAlignment = 32;
// Sizes stop here, so that no product or sum of absurd ones overflows.
constexpr int64_t kLargerThanAnyBuffer = int64_t{1} << 32;

// Enough for every instruction that may take the tile.
int64_t alignment_of(const TileHandle& tile) {
  switch (tile.space) {
    case Space::kL0a:
    case Space::kL0b: return is_small_float(tile.type) ? 1024 : 512;
    case Space::kL0c: return 1024;
    case Space::kFb: return 128;
    case Space::kBt: return 64;
    default: return 32;
  }
}

}  // namespace

void Planner::declare(const TileHandle& tile) {
  const int64_t each = std::min(size_of(tile).count(), kLargerThanAnyBuffer);
  const int64_t all = std::min(each * std::max<int64_t>(tile.copies, 1), kLargerThanAnyBuffer);
  lives_[tile.ordinal] = {tile.ordinal, tile.space, all, alignment_of(tile)};
}

int64_t Planner::reserve(Space space, int64_t size, std::optional<int64_t> base) {
  const int64_t address = base.value_or(reserved_[space]);
  reserved_[space] = std::max(reserved_[space], round_up(address + size, kReservedAlignment));
  return address;
}

void Planner::use(const TileHandle& tile) {
  // Those that were entered after the tile was declared.
  const auto around = open_.begin() + static_cast<ptrdiff_t>(std::min(tile.depth, open_.size()));
  const auto loop = std::find_if(around, open_.end(), [](const Construct& one) { return one.is_loop; });
  const int64_t from = loop == open_.end() ? now_ : loop->start;
  for (const size_t ordinal : tile.storage) {
    Life& life = lives_.at(ordinal);
    if (!life.used) by_first_use_[life.space].push_back(&life);
    life.first = life.used ? std::min(life.first, from) : from;
    life.last = now_;
    life.used = true;
    if (around != open_.end()) around->kept.insert(ordinal);
  }
}

void Planner::leave() {
  for (const size_t ordinal : open_.back().kept) lives_.at(ordinal).last = now_;
  open_.pop_back();
}

// Each takes the lowest gap among those alive with it. Once they pass `shared_below`, or without it, they
// lie end to end. Returns where the highest ends.
int64_t Planner::place(const std::vector<const Life*>& lives, std::optional<int64_t> shared_below,
                       Addresses& addresses) const {
  std::multimap<int64_t, const Life*> placed;
  const int64_t bottom = lives.empty() ? 0 : reserved_[lives[0]->space];
  int64_t top = bottom;
  for (const Life* life : lives) {
    int64_t start = round_up(top, life->alignment);
    if (shared_below && top <= *shared_below) {
      start = round_up(bottom, life->alignment);
      for (const auto& [address, other] : placed) {
        if (other->last < life->first || life->last < other->first) continue;
        if (start + life->size <= address) break;
        start = std::max(start, round_up(address + other->size, life->alignment));
      }
      placed.emplace(start, life);
    }
    addresses[life->ordinal] = start;
    top = std::max(top, start + life->size);
  }
  return top;
}

Addresses Planner::plan(const CoreSpec& chip) const {
  Addresses addresses;
  for (const Space space : kLocalSpaces) {
    std::vector<const Life*> lives = by_first_use_[space];
    const int64_t capacity = chip.capacity[space].count();
    // The assembler does not know the sizes of BT and FB, and so never finds them full.
    if (place(lives, std::nullopt, addresses) < capacity || space == Space::kBt || space == Space::kFb)
      continue;
    if (place(lives, capacity, addresses) <= capacity) continue;
    // A small tile placed early can split the room that a large one needs.
    std::ranges::stable_sort(lives, std::greater(), &Life::size);
    place(lives, capacity, addresses);
  }
  return addresses;
}

}  // namespace cubesim::pto
