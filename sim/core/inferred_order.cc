#include "sim/core/inferred_order.h"

#include "sim/stream/vector_order.h"

namespace cubesim {
namespace {

// A dependency on an instruction further back than this has long been met.
constexpr size_t kRememberedFinishes = 256;

}  // namespace

InferredOrder::InferredOrder(Pipes& pipes, const Chip& chip) : pipes_(pipes), chip_(chip) {
  for (const auto& unit : pipes) {
    serials_[unit->pipe()] = unit->last_started().serial;
    finishes_[unit->pipe()].set_capacity(kRememberedFinishes);
  }
}

void InferredOrder::infer(InFlight& op) {
  const uint32_t serial = ++serials_[op.pipe];
  PerPipe<uint32_t>& known = known_[op.pipe];
  const uint32_t own_before = known[op.pipe];
  op.for_each_access([&](const TileUse& use) {
    const Footprint footprint = footprint_of(op, use.touched(), serial);
    History& history = histories_[use.tile.space];
    history.for_each_conflict(
        op.pipe, direction_of(use), known, footprint,
        [&](Pipe pipe, Direction /*theirs*/, const Footprint& earlier) { known[pipe] = earlier.tick; });
    if (op.pipe == Pipe::kVector && !chip_.ordered_vector_pipe) {
      if (const Footprint* earlier =
              vector_dependency(history, known[op.pipe], footprint, direction_of(use), chip_))
        known[op.pipe] = earlier->tick;
    }
    history.add(op.pipe, direction_of(use), footprint);
  });
  // The assembler meets a dependency within a pipe with a barrier, which waits for all that came before.
  if (known[op.pipe] != own_before) known[op.pipe] = serial - 1;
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
    if (finishes.empty()) continue;
    Signal finish = finishes[finishes.size() - 1 - std::min(age, finishes.size() - 1)];
    if (age >= finishes.size()) finish.moment = {};
    if (other.get() != &unit) finish.moment.time += chip_.timing.flag;
    unit.stall_until(finish, *op.site);
  }
  return true;
}

}  // namespace cubesim
