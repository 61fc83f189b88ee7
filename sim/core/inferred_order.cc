#include "sim/core/inferred_order.h"

namespace cubesim {
namespace {

// A dependency on an instruction further back than this has long been met.
constexpr size_t kRememberedFinishes = 256;

}  // namespace

InferredOrder::InferredOrder(Pipes& pipes, Cycles flag_delay) : pipes_(pipes), flag_delay_(flag_delay) {
  for (const auto& unit : pipes) {
    serials_[unit->pipe()] = unit->last_started().serial;
    finishes_[unit->pipe()].set_capacity(kRememberedFinishes);
  }
}

void InferredOrder::infer(InFlight& op) {
  const uint32_t serial = ++serials_[op.pipe];
  PerPipe<uint32_t>& known = known_[op.pipe];
  op.for_each_access([&](const TileUse& use) {
    const Footprint footprint = footprint_of(op, use.touched(), serial);
    History& history = histories_[use.tile.space];
    history.for_each_conflict(
        op.pipe, direction_of(use), known, footprint,
        [&](Pipe pipe, Direction /*theirs*/, const Footprint& earlier) { known[pipe] = earlier.tick; });
    history.add(op.pipe, direction_of(use), footprint);
  });
  op.inferred = known;
}

bool InferredOrder::await(PipeUnit& unit, const InFlight& op) const {
  for (const auto& other : pipes_) {
    const uint32_t needed = op.inferred[other->pipe()];
    if (needed == 0) continue;
    const OpId latest = other->last_started();
    if (latest.serial < needed) return false;
    const auto& finishes = finishes_[other->pipe()];
    const size_t age = latest.serial - needed;
    if (age >= finishes.size()) continue;
    const Moment& finish = finishes[finishes.size() - 1 - age];
    unit.stall_until({.moment = finish + flag_delay_, .pipe = latest.pipe, .core = latest.core}, *op.site);
  }
  return true;
}

}  // namespace cubesim
