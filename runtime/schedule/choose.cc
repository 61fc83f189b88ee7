#include "runtime/schedule/choose.h"

#include <algorithm>
#include <bit>
#include <set>

#include "runtime/schedule/estimate.h"

namespace cubesim {
namespace {

constexpr int64_t kLargestTile = 1024;
constexpr int64_t kLongestStep = 2048;
// How many of the best tiles go on to have their order and residency chosen.
constexpr size_t kFinalists = 24;

struct Ranked {
  double cycles;
  Schedule schedule;
  auto operator<=>(const Ranked&) const = default;
};

class Chooser {
 public:
  Chooser(const Product& product, const ScheduleRequest& request, const Resources& resources)
      : product_(product),
        request_(request),
        resources_(resources),
        m_unit_(usual_m_unit(product)),
        n_unit_(usual_n_unit(product)) {}

  std::vector<Schedule> rank(size_t count) {
    std::vector<Ranked> best_by_tile;
    for (const TileM& m : tiles(request_.m, product_.m, m_unit_)) {
      for (const TileN& n : tiles(request_.n, product_.n, n_unit_)) {
        Schedule schedule = completed(m, n);
        for (const int64_t split : splits(schedule)) {
          schedule.split_k = split;
          std::vector<Ranked> found;
          add_depths(schedule, found);
          if (!found.empty()) best_by_tile.push_back(std::ranges::min(found));
        }
      }
    }
    if (best_by_tile.empty()) return {smallest()};
    std::ranges::sort(best_by_tile);
    best_by_tile.resize(std::min(best_by_tile.size(), std::max(count, kFinalists)));

    std::vector<Ranked> ranked;
    for (const Ranked& finalist : best_by_tile) {
      std::vector<Ranked> found = {finalist};
      add_orders(finalist.schedule, found);
      ranked.push_back(std::ranges::min(found));
    }
    std::ranges::sort(ranked);
    std::vector<Schedule> schedules;
    for (size_t i = 0; i < std::min(count, ranked.size()); ++i) schedules.push_back(ranked[i].schedule);
    return schedules;
  }

 private:
  // Round sizes, and those that cut the extent evenly or into a whole number of waves.
  std::vector<TileM> tiles(const std::optional<TileM>& given, int64_t extent, int64_t unit) const {
    if (given) return {*given};
    std::set<int64_t> sizes;
    const auto add = [&](int64_t size) {
      if (size <= kLargestTile) sizes.insert(round_up(std::min(size, extent), unit));
    };
    for (const int64_t size : {16, 32, 64, 96, 128, 160, 192, 256, 384, 512}) {
      add(size);
      if (size >= 128) add(ceil_div(extent, ceil_div(extent, size)));
    }
    for (const int64_t parts : {1, 2, 3, 4, 6, 8}) {
      add(ceil_div(extent, parts));
      add(ceil_div(extent, std::max<int64_t>(resources_.cores / parts, 1)));
    }
    add(ceil_div(extent, 2 * int64_t{resources_.cores}));
    std::vector<TileM> list;
    list.reserve(sizes.size());
    for (const int64_t size : sizes) list.push_back({size, size});
    return list;
  }

  Schedule completed(const TileM& m, const TileN& n) const {
    const int64_t unit = product_.k_unit();
    return {.m = m,
            .n = n,
            .k = request_.k.value_or(TileK{unit, unit, unit}),
            .core = request_.core.value_or(CoreTile{m.l1, n.l1}),
            .buffers = request_.buffers.value_or(2),
            .swizzle = request_.swizzle.value_or(std::min<int64_t>(4, ceil_div(product_.m, m.l1))),
            .split_k = request_.split_k.value_or(1),
            .unit_flag = request_.unit_flag.value_or(true) && !product_.splits_channels(),
            .resident = request_.resident.value_or(Resident::kNone),
            .turn_back = request_.turn_back.value_or(false),
            .split_tail = request_.split_tail.value_or(false)};
  }

  Schedule smallest() const {
    return completed(request_.m.value_or(TileM{m_unit_, m_unit_}),
                     request_.n.value_or(TileN{n_unit_, n_unit_}));
  }

  std::set<int64_t> splits(const Schedule& schedule) const {
    if (request_.split_k || request_.has_tiles() || schedule.resident != Resident::kNone)
      return {request_.split_k.value_or(1)};
    const int64_t units =
        product_.batches() * ceil_div(product_.m, schedule.core.m) * ceil_div(product_.n, schedule.core.n);
    std::set<int64_t> counts = {1};
    for (const int64_t waves : {1, 2, 3}) {
      const int64_t count = std::min(waves * resources_.cores / units, product_.k / (16 * product_.k_unit()));
      if (count > 1 && (waves == 1 || count <= 4)) counts.insert(count);
    }
    if (*counts.rbegin() >= 4) counts.insert(*counts.rbegin() / 2);
    return counts;
  }

  void consider(const Schedule& schedule, std::vector<Ranked>& found) const {
    const Tiling tiling = make_tiling(product_, schedule, resources_);
    if (tiling.misfit || passed_limit(product_, tiling, resources_.chip)) return;
    found.push_back(
        {estimate_cycles(product_, schedule, tiling, resources_) * (tiling.slices > 1 ? kSplitHandicap : 1),
         schedule});
    if (schedule.split_tail || request_.split_tail || request_.has_tiles() ||
        tiling.units <= resources_.cores)
      return;
    const int64_t last_wave = tiling.units % resources_.cores;
    Schedule cut = schedule;
    cut.split_tail = true;
    if (last_wave > 0 && 2 * last_wave <= resources_.cores) consider(cut, found);
  }

  // The longest step whose L0 tiles fit twice, with L1 tiles of a few steps each.
  void add_depths(Schedule schedule, std::vector<Ranked>& found) const {
    if (request_.k) return consider(schedule, found);
    const int64_t unit = product_.k_unit();
    schedule.k = {unit, unit, unit};
    const Tiling least = make_tiling(product_, schedule, resources_);
    if (least.misfit) return;
    const auto room = [&](Space space, const Feed& feed) {
      return resources_.chip.capacity[space].count() / (feed.l0.size.count() * feed.l0.count);
    };
    const int64_t slice = schedule.split_k == kSplitPerTile ? round_up(product_.k, unit) : least.slice;
    const auto steps = static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::min(room(Space::kL0a, least.a), room(Space::kL0b, least.b))));
    const int64_t longest = std::min({unit * steps, kLongestStep, slice});
    const Bytes row = packed_size(product_.a.data.type, product_.k);
    const bool aligned = row.count() % resources_.chip.timing.aligned_pitch.count() == 0;
    for (int64_t chunk = unit; chunk < 2 * slice && chunk <= 8 * longest; chunk *= 2) {
      const int64_t step = std::min(chunk, longest);
      const int64_t whole = std::min(chunk, round_up(slice, step));
      schedule.k = {step, whole / step * step, whole / step * step};
      consider(schedule, found);
      // Whole rows are one run of bytes, so an operand with unaligned rows may do best with all of K.
      const int64_t all = round_up(slice, step);
      if (aligned || schedule.split_k != 1 || chunk < longest || whole == all || all > kLongestStep) continue;
      for (const TileK& k : {TileK{step, all, whole}, TileK{step, whole, all}}) {
        schedule.k = k;
        consider(schedule, found);
      }
    }
  }

  void add_orders(const Schedule& base, std::vector<Ranked>& found) const {
    const int64_t rows = ceil_div(product_.m, base.core.m);
    Schedule schedule = base;
    // A core that takes several tiles in a row misses L2 on the first and hits on the rest, and holds fewer
    // other cores up with it.
    const int64_t tiles = product_.batches() * rows * ceil_div(product_.n, base.core.n);
    for (const int64_t down : {1, 2, 3, 4, 6, 8}) {
      for (const int64_t across : {1, 2, 3, 4}) {
        if (down * across > 1 &&
            (request_.core || request_.has_tiles() || down * across * resources_.cores > tiles * 5 / 4))
          continue;
        schedule.core = {base.core.m * down, base.core.n * across};
        for (const int64_t swizzle : {1, 2, 3, 4, 6, 8, 12, 16}) {
          schedule.swizzle = request_.swizzle.value_or(std::min(swizzle, ceil_div(rows, down)));
          consider(schedule, found);
          if (schedule.swizzle != swizzle) break;
        }
      }
    }
    if (request_.resident || request_.has_tiles() || base.split_k != 1) return;
    for (const Resident resident : {Resident::kA, Resident::kB}) {
      const bool left = resident == Resident::kA;
      schedule = base;
      schedule.resident = resident;
      schedule.swizzle = request_.swizzle.value_or(left ? rows : 1);
      add_depths(schedule, found);
      if (request_.core) continue;
      // Each core takes a run of tiles that share the resident operand.
      const int64_t strips = product_.batches() * (left ? rows : ceil_div(product_.n, base.n.l1));
      const int64_t tile = left ? base.n.l1 : base.m.l1;
      // Each core takes time to start, so a small product may do best on a part of them.
      std::set<int64_t> lengths;
      for (const double waves : {1.0 / 3, 0.5, 0.75, 1.0, 2.0, 3.0, 4.0}) {
        const int64_t runs = std::max<int64_t>(static_cast<int64_t>(waves * resources_.cores) / strips, 1);
        lengths.insert(round_up(ceil_div(left ? product_.n : product_.m, runs), tile));
      }
      for (const int64_t length : lengths) {
        (left ? schedule.core.n : schedule.core.m) = length;
        schedule.swizzle =
            request_.swizzle.value_or(std::min<int64_t>(4, ceil_div(product_.m, schedule.core.m)));
        add_depths(schedule, found);
      }
    }
  }

  const Product& product_;
  const ScheduleRequest& request_;
  const Resources& resources_;
  int64_t m_unit_, n_unit_;
};

}  // namespace

std::vector<Schedule> rank_schedules(const Product& product, const ScheduleRequest& request,
                                     const Resources& resources, size_t count) {
  return Chooser(product, request, resources).rank(count);
}

std::vector<Schedule> neighbours(const Schedule& schedule, const ScheduleRequest& request,
                                 const Product& product) {
  std::vector<Schedule> list;
  const auto vary = [&](bool fixed, const auto& change) {
    Schedule other = schedule;
    change(other);
    if (!fixed && other != schedule) list.push_back(other);
  };
  for (const bool up : {true, false}) {
    const auto scaled = [&](int64_t value) { return up ? 2 * value : std::max<int64_t>(value / 2, 1); };
    const bool tied = request.k.has_value();
    vary(tied, [&](Schedule& s) { s.k.a_l1 = scaled(s.k.a_l1); });
    vary(tied, [&](Schedule& s) { s.k.b_l1 = scaled(s.k.b_l1); });
    vary(tied, [&](Schedule& s) { s.k = {s.k.l0, scaled(s.k.a_l1), scaled(s.k.b_l1)}; });
    vary(tied, [&](Schedule& s) { s.k = {scaled(s.k.l0), scaled(s.k.a_l1), scaled(s.k.b_l1)}; });
    vary(tied, [&](Schedule& s) { s.k.l0 = scaled(s.k.l0); });
    vary(request.core.has_value(), [&](Schedule& s) { s.core.m = round_up(scaled(s.core.m), s.m.l1); });
    vary(request.core.has_value(), [&](Schedule& s) { s.core.n = round_up(scaled(s.core.n), s.n.l1); });
    vary(request.swizzle.has_value(),
         [&](Schedule& s) { s.swizzle = std::min(scaled(s.swizzle), ceil_div(product.m, s.core.m)); });
    vary(request.split_k || request.has_tiles(), [&](Schedule& s) { s.split_k = scaled(s.split_k); });
  }
  vary(request.unit_flag || product.splits_channels(), [](Schedule& s) { s.unit_flag = !s.unit_flag; });
  vary(request.split_tail || request.has_tiles(), [](Schedule& s) { s.split_tail = !s.split_tail; });
  vary(request.turn_back || request.has_tiles() || schedule.swizzle * schedule.core.m >= product.m,
       [](Schedule& s) { s.turn_back = !s.turn_back; });
  for (const Resident resident : {Resident::kNone, Resident::kA, Resident::kB}) {
    vary(request.resident || request.has_tiles(), [&](Schedule& s) { s.resident = resident; });
  }
  return list;
}

}  // namespace cubesim
