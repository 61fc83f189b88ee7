#include "sim/core/inferred_order.h"

#include "sim/stream/vector_order.h"

namespace cubesim {
namespace {

// A dependency on an instruction further back than this has long been met.
constexpr size_t kRememberedFinishes = 256;

}  // namespace

InferredOrder::InferredOrder(Pipes& pipes, const Chip& chip, FlaglessSync sync) : pipes_(pipes), chip_(chip) {
  if (sync == FlaglessSync::kAssembler) assembler_.emplace(histories_, serials_);
  for (const auto& unit : pipes) {
    serials_[unit->pipe()] = unit->started();
    finishes_[unit->pipe()].set_capacity(kRememberedFinishes);
  }
}

void InferredOrder::infer(InFlight& op) {
  op.assembled = assembler_ ? assembler_->waits_of(op) : PerPipe<uint32_t>{};
  const uint32_t serial = ++serials_[op.pipe];
  PerPipe<uint32_t>& known = known_[op.pipe];
  const uint32_t own_before = known[op.pipe];
  op.for_each_access([&](const TileUse& use) {
    const Footprint footprint = footprint_of(op, use.touched(), serial);
    History& history =
        use.tile.space == Space::kGm ? gm_histories_[use.tile.argument] : histories_[use.tile.space];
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

std::optional<Signal> InferredOrder::finish_of(const PipeUnit& other, uint32_t serial,
                                               const PipeUnit& waiting) const {
  if (other.started() < serial) return std::nullopt;
  const auto& finishes = finishes_[other.pipe()];
  if (finishes.empty()) return Signal();
  const size_t age = other.started() - serial;
  Signal finish = finishes[finishes.size() - 1 - std::min(age, finishes.size() - 1)];
  if (age >= finishes.size()) finish.moment = {};
  if (&other != &waiting) finish.moment = finish.moment.signalled(chip_.timing.flag);
  return finish;
}

bool InferredOrder::await(PipeUnit& unit, const InFlight& op) const {
  for (const auto& other : pipes_) {
    const uint32_t needed = op.inferred[other->pipe()];
    if (needed != 0) {
      const std::optional<Signal> finish = finish_of(*other, needed, unit);
      if (!finish) return false;
      unit.stall_until(*finish, *op.site);
    }
    if (const uint32_t assembled = op.assembled[other->pipe()]; assembled > needed) {
      std::optional<Signal> finish = finish_of(*other, assembled, unit);
      if (!finish) return false;
      // The findings must not depend on how the kernel is timed.
      finish->clock = {};
      unit.stall_until(*finish, *op.site);
    }
  }
  return true;
}

}  // namespace cubesim
