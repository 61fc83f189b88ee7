#include "sim/memory/flows.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cubesim {
namespace {

// The queues are right once no tier is further than this from being just full.
constexpr double kCloseEnough = 1e-4;
constexpr int kMostAdjustments = 24;
constexpr double kMostOfIt = 0.5;

// Cores that share most of a tile keep step, as they do on the chip. Paced by their exact shares, one would
// edge ahead and break away, and a shift by one row would halve the time.
double as_readers(double shared) { return shared > kMostOfIt ? 1 : shared; }

}  // namespace

void Flows::advance(Cycles now) {
  const double elapsed = (now - std::exchange(now_, now)).real();
  if (elapsed == 0) return;
  for (Flow& flow : flows_) {
    const double moved = std::min(elapsed * flow.pace, flow.left);
    const Demand& demand = flow.demand;
    flow.left -= moved;
    flow.queued[kL2] += moved * demand.l2 * queues_[kL2];
    flow.queued[kHbm] += moved * demand.hbm * queues_[kHbm];
    if (const double turns = demand.for_each_reader * flow.readers; turns > demand.alone)
      flow.sharing += moved * turns;
    // A follower that has done its own part waits for its leader's fetch.
    if (flow.left == 0 && flow.follows != kNobody && queues_[kHbm] > 0)
      flow.queued[kHbm] += elapsed - moved / flow.pace;
  }
}

void Flows::count_readers(Flow& flow, double change) {
  const Demand& own = flow.demand;
  for (Flow& other : flows_) {
    if (other.demand.reader == own.reader) continue;
    const double shared = flow.lines.share_touched_by(other.lines);
    if (shared == 0) continue;
    flow.readers += change * as_readers(shared);
    other.readers += change * as_readers(other.lines.share_touched_by(flow.lines));
    if (change > 0 && other.demand.fetches && flow.follows == kNobody &&
        Region(own.rows, sector_).share_touched_by(Region(other.demand.rows, sector_)) > kMostOfIt)
      flow.follows = other.demand.ticket;
  }
}

void Flows::add(const Demand& demand, Cycles now) {
  advance(now);
  Flow flow{demand, Region(demand.rows, line_)};
  count_readers(flow, 1);
  flows_.push_back(flow);
  pace();
}

const std::vector<Landed>& Flows::land(Cycles now) {
  advance(now);
  landed_.clear();
  // A follower comes after its leader, so one pass takes out both.
  for (size_t i = 0; i < flows_.size();) {
    if (flows_[i].follows != kNobody || whole_cycles(flows_[i].left / flows_[i].pace) > Cycles()) {
      ++i;
      continue;
    }
    Flow flow = flows_[i];
    flows_.erase(flows_.begin() + static_cast<std::ptrdiff_t>(i));
    count_readers(flow, -1);
    const HeldUp held_up{whole_cycles(flow.queued[kHbm]), whole_cycles(flow.queued[kL2]),
                         whole_cycles(flow.sharing)};
    landed_.push_back({flow.demand.ticket, flow.demand.fetches, held_up});
    for (Flow& other : flows_) {
      if (other.follows != flow.demand.ticket) continue;
      other.follows = kNobody;
      other.demand.fetches |= whole_cycles(other.left / other.pace) == Cycles();
    }
  }
  if (!landed_.empty()) pace();
  return landed_;
}

bool Flows::adjust_queues() {
  // For each tier: the share of it that is in use, and how fast that falls as its queue grows.
  std::array<double, kTiers> use{};
  std::array<double, kTiers> fall{};
  for (Flow& flow : flows_) {
    const Demand& demand = flow.demand;
    flow.pace = 1 / (std::max(demand.alone, demand.for_each_reader * flow.readers) +
                     demand.l2 * queues_[kL2] + demand.hbm * queues_[kHbm]);
    if (flow.left == 0) continue;
    const std::array<double, kTiers> own = {demand.l2 * flow.pace, demand.hbm * flow.pace};
    for (size_t tier = 0; tier < kTiers; ++tier) {
      use[tier] += own[tier];
      fall[tier] += own[tier] * own[tier];
    }
  }
  const auto error = [&](size_t tier) {
    return use[tier] > 1 || queues_[tier] > 0 ? std::abs(use[tier] - 1) : 0;
  };
  const size_t tier = error(kL2) > error(kHbm) ? kL2 : kHbm;
  if (error(tier) < kCloseEnough) return false;
  // Newton's step on 1 / use, which is a straight line when the transfers are alike.
  queues_[tier] =
      use[tier] == 0 ? 0 : std::max(queues_[tier] + (use[tier] - 1) * use[tier] / fall[tier], 0.0);
  return true;
}

void Flows::pace() {
  int adjustments = 0;
  while (adjust_queues() && adjustments < kMostAdjustments) ++adjustments;
  double soonest = std::numeric_limits<double>::max();
  for (const Flow& flow : flows_) {
    if (flow.follows == kNobody) soonest = std::min(soonest, flow.left / flow.pace);
  }
  if (!flows_.empty()) next_end_ = now_ + whole_cycles(std::min(soonest, 0x1p61));
}

}  // namespace cubesim
