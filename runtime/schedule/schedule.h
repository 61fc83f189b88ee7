// How a product is cut up and dealt out. A schedule prints as the flags that reproduce it.
#pragma once

#include "runtime/plan/plan.h"

namespace cubesim {

struct TileM {
  int64_t l0 = 0, l1 = 0;
  auto operator<=>(const TileM&) const = default;
};
using TileN = TileM;
struct TileK {
  int64_t l0 = 0, a_l1 = 0, b_l1 = 0;
  auto operator<=>(const TileK&) const = default;
};
struct CoreTile {
  int64_t m = 0, n = 0;
  auto operator<=>(const CoreTile&) const = default;
};

// The operand whose L1 tiles, over all of K, are kept for as long as the core's next tiles need them.
enum class Resident : uint8_t { kNone, kA, kB };
inline constexpr int64_t kSplitPerTile = -1;

struct Schedule {
  TileM m;
  TileN n;
  TileK k;
  CoreTile core;
  int64_t buffers = 2;
  int64_t swizzle = 1;
  int64_t split_k = 1;
  bool unit_flag = true;
  Resident resident = Resident::kNone;
  bool turn_back = false;   // every other band is walked backwards
  bool split_tail = false;  // the last wave's core tiles are cut up among the idle cores

  auto operator<=>(const Schedule&) const = default;
  std::string flags() const;
};

// What the user fixed.
struct ScheduleRequest {
  std::optional<TileM> m;
  std::optional<TileN> n;
  std::optional<TileK> k;
  std::optional<CoreTile> core;
  std::optional<int64_t> buffers, swizzle, split_k;
  std::optional<bool> unit_flag;
  std::optional<Resident> resident;
  std::optional<bool> turn_back, split_tail;

  // Leaves nothing open.
  static ScheduleRequest exactly(const Schedule& schedule);
  bool has_tiles() const { return m || n || k; }
};

// What a product may use.
struct Resources {
  const Chip& chip;
  int cores;
  Bytes l1;
};

}  // namespace cubesim
