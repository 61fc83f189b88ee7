// What a core's pipes do with the instructions at the heads of their queues.
#include "models/cost.h"
#include "sim/core/core.h"

namespace cubesim {

void Core::advance(PipeUnit& unit) {
  const bool scalar = unit.pipe == Pipe::kScalar;
  while (!unit.queue.empty() && !unit.asleep()) {
    Queued& entry = unit.queue.front();
    unit.free.no_earlier_than(entry.issued);
    if (entry.scalar_clock) unit.clock.join(*std::exchange(entry.scalar_clock, nullptr));
    if (!(entry.op != nullptr ? run_data(unit, entry) : run_sync(unit, entry))) return;
    ++unit.tick;
    if (entry.op == nullptr) unit.vacated.push_back(unit.free);
    unit.queue.pop_front();
    if (scalar) {
      scalar_.no_earlier_than(unit.free);
      scalar_.no_earlier_than(unit.done);
      unit.clock.local[Pipe::kScalar] = unit.tick;
      scalar_clock_ = std::make_shared<const Clock>(unit.clock);
      for (const auto& other : pipes_) {
        if (other) other->knows_scalar_clock = false;
      }
    } else if (fetched_pipe_ == unit.pipe || fetched_pipe_ == Pipe::kScalar) {
      mark(Pipe::kScalar);
    }
  }
}

Signal Core::signal_from(const PipeUnit& unit, int line, Cycles delay) const {
  Signal signal{unit.done, unit.clock, line, unit.pipe, id_.index};
  signal.moment.no_earlier_than(unit.free);
  signal.moment.time += delay;
  signal.clock.local[unit.pipe] = unit.tick + 1;
  return signal;
}

void Core::wait_for(PipeUnit& unit, int line, const Signal& signal) {
  unit.clock.join(signal.clock);
  if (signal.moment.time <= unit.free.time) return;
  run_->announce(Waited{id_, unit.pipe, line, unit.free.time, signal.moment.time, signal.core, signal.pipe});
  unit.free = signal.moment;
}

bool Core::drain_pipes(PipeUnit& scalar, int line) {
  const auto other_pipes = std::span(pipes_).subspan(1);
  if (std::ranges::any_of(other_pipes, [](const auto& unit) { return unit && !unit->queue.empty(); }))
    return false;
  for (const auto& unit : other_pipes) {
    if (!unit) continue;
    Signal drained = signal_from(*unit, line, {});
    drained.clock.local[unit->pipe] = unit->tick;
    wait_for(scalar, line, drained);
  }
  return true;
}

bool Core::run_sync(PipeUnit& unit, const Queued& entry) {
  const Timing& timing = run_->chip.timing;
  std::optional<Signal> signal;
  switch (entry.opcode) {
    case Opcode::kSetFlag:
      block_->flags.set(entry.flag, signal_from(unit, entry.line, timing.flag));
      mark(entry.flag.to);
      return true;
    case Opcode::kCrossSet: {
      Signal leaving = signal_from(unit, entry.line, timing.cross_flag);
      leaving.clock = leaving.clock.leaving(id_.index);
      const std::vector<int> receivers =
          run_->cross_flags.set(id_, entry.scope, entry.flag.id, std::move(leaving), run_->findings);
      // A group's cores share a log, so only a flag between groups needs the values to catch up.
      if (entry.scope == Scope::kAll && !receivers.empty() && run_->effects != nullptr)
        run_->effects->drain();
      for (const int core : receivers) scheduler_.signal_core(core);
      return true;
    }
    case Opcode::kWaitFlag:
      signal = block_->flags.take(entry.flag, unit.clock, unit.tick + 1, entry.line);
      break;
    case Opcode::kCrossWait: signal = run_->cross_flags.take(id_.index, entry.flag.id); break;
    default:
      if (entry.flag.from == Pipe::kAll) return drain_pipes(unit, entry.line);
      signal = signal_from(unit, entry.line, {});
  }
  if (signal) wait_for(unit, entry.line, *signal);
  return signal.has_value();
}

bool Core::await_inferred(PipeUnit& unit, const Issued& op) {
  for (const auto& other : pipes_) {
    if (!other || op.inferred[other->pipe] == 0) continue;
    if (other->started < op.inferred[other->pipe]) return false;
    const size_t age = other->started - op.inferred[other->pipe];
    if (age >= other->finished.size()) continue;
    const Moment& finish = other->finished[other->finished.size() - 1 - age];
    wait_for(unit, op.line, {finish + run_->chip.timing.flag, {}, 0, other->pipe, id_.index});
  }
  return true;
}

// Returns the earliest time at which the op can end: it trails the other pipe block by block.
std::optional<Cycles> Core::await_unit_flag(PipeUnit& unit, const Issued& op,
                                            const UnitFlags::Blocks& blocks) {
  if (!block_->unit_flags.allows(op, blocks)) return std::nullopt;
  Cycles earliest_end;
  for (const UnitFlags::Flip& flip : block_->unit_flags.flips()) {
    if ((flip.blocks & blocks).none()) continue;
    wait_for(unit, op.line, flip.start);
    earliest_end = std::max(earliest_end, flip.end);
  }
  return earliest_end;
}

GmResponse Core::transfer(const Op& op, Cycles start) {
  const bool store = op.out().space == Space::kGm;
  const Port port = id_.is_vector() ? (store ? Port::kVectorStore : Port::kVectorLoad)
                                    : (store ? Port::kCubeStore : Port::kCubeLoad);
  transaction_.request = {id_.index, port, store ? &op.out() : &op.a(), start};
  payload_.set_command(store ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  sc_core::sc_time delay;
  memory->b_transport(payload_, delay);
  return transaction_.response;
}

void Core::check_and_apply(const PipeUnit& unit, const Issued& op) {
  if (run_->checks_hazards()) {
    const Started started{op, id_, unit.clock, unit.tick + 1, run_->kernel.inferred_sync};
    op.for_each_access([&](Role /*role*/, const Tile& tile, Access access) {
      if (tile.space != Space::kGm) {
        block_->races.check(started, tile, access != Access::kRead);
      } else if (run_->gm_races.check(started, tile, access)) {
        run_->effects->go_serial();
      }
    });
    block_->written.check(started);
  } else if (run_->effects != nullptr) {
    run_->effects->go_serial();
  }
  if (op.opcode == Opcode::kRead) {
    if (run_->effects != nullptr) run_->effects->drain(id_.group);
    block_->interpreter.deliver(read_scalar(run_->launch.memory->bytes(op.a().argument).data(), op.a()));
  } else if (run_->effects != nullptr) {
    run_->effects->append(id_, op);
  }
}

bool Core::run_data(PipeUnit& unit, const Queued& entry) {
  const Issued& op = *entry.op;
  if (run_->kernel.inferred_sync && !await_inferred(unit, op)) return false;
  const bool unit_flag = op.on(Attr::kUnitFlag) && !run_->damaged;
  std::optional<Cycles> earliest_end = Cycles();
  if (unit_flag) earliest_end = await_unit_flag(unit, op, block_->unit_flags.blocks_of(op));
  if (!earliest_end) return false;
  const Moment start = unit.free;
  if (start.time > scheduler_.now()) {
    unit.sleep_until(start.time);
    return false;
  }

  Cost cost = local_cost(run_->chip, op);
  GmResponse response{};
  if (op.out().space == Space::kGm || op.a().space == Space::kGm) {
    response = transfer(op, start.time);
    cost = {std::max(cost.occupancy, response.cost.occupancy), response.cost.latency};
  }
  const OpId id{static_cast<int16_t>(id_.index), unit.pipe, ++unit.started};
  const Cycles end = start.time + cost.occupancy;
  unit.vacated.push_back(start);
  unit.free = {end, id};
  unit.done.no_earlier_than({end + cost.latency, id});
  run_->announce(Executed{id_, id, op, start, end, end + cost.latency, response.transfer});
  check_and_apply(unit, op);

  if (*earliest_end > end) {
    // It went at the other pipe's pace; the time that this added counts as waiting.
    const Pipe other = unit.pipe == Pipe::kCube ? Pipe::kFixpipe : Pipe::kCube;
    wait_for(unit, op.line,
             {{*earliest_end, {id.core, other, pipes_[other]->started}}, {}, 0, other, id_.index});
    unit.done.no_earlier_than(unit.free + cost.latency);
  }
  if (unit_flag && op.attrs[Attr::kUnitFlag] == kUnitFlagFlip) {
    Signal began = signal_from(unit, op.line, {});
    began.moment = {start.time + run_->chip.timing.mmad_latency, start.after};
    block_->unit_flags.flip({block_->unit_flags.blocks_of(op), std::move(began),
                             unit.free.time + run_->chip.timing.mmad_latency});
    mark(Pipe::kCube);
    mark(Pipe::kFixpipe);
  }
  if (run_->kernel.inferred_sync) {
    unit.finished.push_back(unit.done);
    unsettled_ = (1U << kPipes) - 1;
  }
  spare_ops_.push_back(entry.op);
  return true;
}

}  // namespace cubesim
