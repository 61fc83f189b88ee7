#include "runtime/schedule/decide.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "runtime/schedule/choose.h"
#include "runtime/schedule/estimate.h"

namespace cubesim {
namespace {

// The host's time for a simulation, in microseconds. It is reckoned and not clocked, so that every host makes
// the same choice.
constexpr double kCostOfATrial = 400, kCostOfACore = 16, kCostOfAVectorCore = 30, kCostOfASlice = 2,
                 kCostOfAStep = 1.8, kCostOfAKiB = 0.02;
// What all trials together may cost.
constexpr double kShareOfTheRun = 0.7, kLeastAllowance = 13'000, kMostAllowance = 40'000;
// The rest goes to the neighbours of the fastest.
constexpr double kShareForFavourites = 0.7;
// The product is shortened until about this many trials fit.
constexpr double kWantedTrials = 14;
constexpr int64_t kLeastChunks = 3, kLeastWaves = 2;
constexpr size_t kFavourites = 24;
// A schedule whose estimate is behind the best by this share of what is in doubt is not worth a trial.
constexpr double kHopeless = 0.15;

double host_cost(const Product& product, const Tiling& t, int cores) {
  const double tiles =
      real(product.batches()) * real(ceil_div(product.m, t.m0)) * real(ceil_div(product.n, t.n0));
  const double passes = tiles / real(t.tiles_per_pass());
  const double elements =
      passes * real(t.pass_m + t.pass_n) * real(product.k) + tiles * real(t.m0 * t.n0 * t.slices);
  const double steps = tiles * real(ceil_div(product.k, t.k0) + t.slices) +
                       passes * real(t.slices * (t.a.chunks + t.b.chunks)) / 2;
  const double busy = real(std::min<int64_t>(cores, t.dealt()));
  const bool uses_vector = stores_to_workspace(product, t) || product.b.narrow;
  const double on_vector = uses_vector ? busy * 2 * (kCostOfAVectorCore + kCostOfASlice * real(t.slices)) : 0;
  return kCostOfATrial + kCostOfACore * busy + on_vector + kCostOfAStep * steps +
         kCostOfAKiB * elements * bits_of(product.b.data.type) / 8 / 1024;
}

// Schedules that differ only in what is clipped away, or in what has no effect, give one program.
Schedule as_it_acts(Schedule schedule, const Tiling& t) {
  schedule.m = {t.m0, t.m1};
  schedule.n = {t.n0, t.n1};
  schedule.k = {t.k0, t.a.chunk, t.b.chunk};
  schedule.core = {t.core_m, t.core_n};
  schedule.swizzle = t.block_cols == 1 ? 1 : std::min(schedule.swizzle, t.block_rows);
  schedule.turn_back &= t.block_cols > 1 && schedule.swizzle < t.block_rows;
  schedule.split_tail = t.tail.tiles > 0;
  return schedule;
}

// A smaller product that a schedule treats as it does the whole.
struct Miniature {
  Product product;
  Chip chip;
};

class Decider {
 public:
  Decider(const Product& product, const ScheduleRequest& request, const Resources& resources,
          const Referee& referee, const Stopwatch& stopwatch)
      : product_(product),
        request_(request),
        resources_(resources),
        referee_(referee),
        stopwatch_(stopwatch) {}

  Schedule decide() {
    const std::vector<Schedule> favourites = rank_schedules(product_, request_, resources_, kFavourites);
    const std::optional<Tiling> first = referee_(favourites[0]);
    if (!first) return favourites[0];
    const double run = host_cost(product_, *first, resources_.cores);
    const double usual = std::clamp(kShareOfTheRun * run, kLeastAllowance, kMostAllowance);
    most_for_one_ = usual / kWantedTrials;
    const double best = estimate(favourites[0], *first);
    const double in_doubt = share_in_doubt(*first, best);
    allowance_ = usual * in_doubt;
    worst_worth_trying_ = best * (1 + kHopeless * in_doubt);
    std::vector<Schedule> next = neighbours(favourites[0], request_, product_);
    if (favourites.size() == 1 && next.empty()) return favourites[0];
    // With no time for the estimate's favourite, there is nothing to hold the others to.
    try_out(favourites[0], allowance_ / 2);
    if (times_.empty()) return favourites[0];
    for (const Schedule& schedule : favourites) try_out(schedule, kShareForFavourites * allowance_);
    for (size_t before = 0; before != times_.size();) {
      before = times_.size();
      const Schedule leader = fastest();
      for (const Schedule& schedule : by_estimate(neighbours(leader, request_, product_))) {
        if (schedule.unit_flag != leader.unit_flag) continue;  // this seldom gains enough for a trial
        try_out(schedule, allowance_);
        if (fastest() != leader) break;
      }
    }
    for (const Schedule& schedule : favourites) try_out(schedule, allowance_);
    return fastest();
  }

 private:
  double handicap(const Tiling& tiling) const {
    return tiling.slices > 1 && !request_.split_k ? kSplitHandicap : 1;
  }
  double estimate(const Schedule& schedule, const Tiling& tiling) const {
    return estimate_cycles(product_, schedule, tiling, resources_) * handicap(tiling);
  }

  // The estimate knows the launch exactly, so trials can improve only on the rest. What a mixed launch
  // costs besides stays in doubt, as another schedule may do without the vector cores.
  double share_in_doubt(const Tiling& tiling, double estimated) const {
    const Chip& chip = resources_.chip;
    const int cores = static_cast<int>(std::min<int64_t>(resources_.cores, tiling.dealt()));
    const double launch = chip.cycles_in(chip.timing.launch_us_of({.cores = cores})).real();
    return 1 - launch / (estimated + chip.cycles_in(chip.timing.launch_us).real());
  }

  std::vector<Schedule> by_estimate(const std::vector<Schedule>& schedules) const {
    std::multimap<double, Schedule> sorted;
    for (const Schedule& schedule : schedules) {
      if (const auto tiling = referee_(schedule)) sorted.emplace(estimate(schedule, *tiling), schedule);
    }
    std::vector<Schedule> list;
    for (const auto& entry : sorted) list.push_back(entry.second);
    return list;
  }

  // K goes first, with L2 in proportion, and then whole batches. M and N stay: with other waves and edges, a
  // trial misleads by more than the estimate does.
  Miniature shortened(const Schedule& schedule, const Tiling& t) const {
    Miniature small{product_, resources_.chip};
    Product& product = small.product;
    const auto excess = [&] {
      const Tiling tiling = make_tiling(product, schedule, resources_);
      return (host_cost(product, tiling, resources_.cores) - kCostOfATrial) / (most_for_one_ - kCostOfATrial);
    };
    const auto reduced = [&](int64_t count, int64_t least) {
      return std::clamp(static_cast<int64_t>(real(count) / excess()), std::min(least, count), count);
    };
    if (excess() <= 1) return small;
    const int64_t stride = t.slices * std::max(t.a.chunk, t.b.chunk);
    product.k -= (product.k / stride - reduced(product.k / stride, kLeastChunks)) * stride;
    small.chip.l2 = Bytes(static_cast<int64_t>(small.chip.l2.real() * real(product.k) / real(product_.k)));
    const int64_t wanted = kLeastWaves * resources_.cores;
    if (!product.batch.empty())
      product.batch[0] = reduced(product.batch[0], ceil_div(wanted, t.units / product.batch[0]));
    return small;
  }

  // The estimate scales a miniature's time up to the whole product's.
  void try_out(const Schedule& schedule, double limit) {
    const std::optional<Tiling> tiling = times_.contains(schedule) ? std::nullopt : referee_(schedule);
    if (!tiling || estimate(schedule, *tiling) > worst_worth_trying_) return;
    if (tried_.contains(as_it_acts(schedule, *tiling))) return;
    const Miniature small = shortened(schedule, *tiling);
    const Resources resources{small.chip, resources_.cores, resources_.l1};
    const Tiling small_tiling = make_tiling(small.product, schedule, resources);
    const double cost = host_cost(small.product, small_tiling, resources.cores);
    if (spent_ + cost > limit) return;
    spent_ += cost;
    tried_.insert(as_it_acts(schedule, *tiling));
    times_[schedule] = stopwatch_(small.product, schedule, small.chip).real() * estimate(schedule, *tiling) /
                       estimate_cycles(small.product, schedule, small_tiling, resources);
  }

  Schedule fastest() const {
    return std::ranges::min_element(times_, {}, [](const auto& entry) { return entry.second; })->first;
  }

  const Product& product_;
  const ScheduleRequest& request_;
  const Resources& resources_;
  const Referee& referee_;
  const Stopwatch& stopwatch_;
  double allowance_ = 0, most_for_one_ = 0, spent_ = 0;  // microseconds of the host's
  double worst_worth_trying_ = 0;                        // of the estimates
  std::set<Schedule> tried_;
  std::map<Schedule, double> times_;  // in cycles
};

}  // namespace

Schedule decide_schedule(const Product& product, const ScheduleRequest& request, const Resources& resources,
                         const Referee& referee, const Stopwatch& stopwatch) {
  if (!stopwatch || request.has_tiles()) return rank_schedules(product, request, resources, 1).front();
  return Decider(product, request, resources, referee, stopwatch).decide();
}

}  // namespace cubesim
