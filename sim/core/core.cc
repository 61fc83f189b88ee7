#include "sim/core/core.h"

#include "sim/core/blocked.h"

namespace cubesim {
namespace {

const TileUse* gm_operand(const Issued& op) {
  if (op.repeat) return nullptr;
  for (const auto& [role, use] : op.operands) {
    if (use.tile.space == Space::kGm) return &use;
  }
  return nullptr;
}

}  // namespace

Core::Block::Block(Core& core, int64_t number)
    : index(number),
      start(core.scalar_.time().time),
      sync(core.id_, number, core.pipes_, core.scheduler_, *core.run_),
      unit_flags(core.run_->chip.capacity[Space::kL0c]) {
  if (core.run_->info.infers_order(core.id_.kind()))
    order.emplace(core.pipes_, core.run_->chip, core.run_->launch.sync);
}

Core::Core(const sc_core::sc_module_name& name, Scheduler& scheduler, const Chip& chip, const CoreId& id,
           const ChipTime& time)
    : sc_module(name),
      scheduler_(scheduler),
      id_(id),
      pipes_(scheduler, id, chip.queue_depth),
      scalar_(id, pipes_),
      port_("port", id, time) {}

void Core::reset() {
  scalar_.reset();
  for (const auto& unit : pipes_) unit->reset();
}

void Core::start(KernelRun& run, const Moment& when) {
  run_ = &run;
  block_.reset();
  next_block_.reset();
  scalar_.restart(run, when);
  if (!run.info.runs_on(id_.kind()) || id_.vector >= run.vector_cores() ||
      run.first_block(id_) >= run.resident)
    return;
  for (const auto& unit : pipes_) unit->restart(run, when);
  port_.restart();
  begin_block(run.first_block(id_));
  pipes_[Pipe::kScalar].sleep_until(when.time);
}

void Core::begin_block(int64_t index) {
  Block& block = block_.emplace(*this, index);
  scalar_.begin_block(index, block.order ? &*block.order : nullptr);
}

void Core::end_block() {
  block_->sync.flags().report_leftovers();
  if (const Site* site = block_->unit_flags.undrained()) run_->observer.on(UnitFlagsLeftFull{id_, *site});
  run_->announce(BlockEnded{id_, block_->start, scalar_.time(), scalar_.busy()});
  const int64_t next = block_->index + run_->resident;
  block_.reset();
  if (next >= run_->info.blocks) return;
  if (!run_->info.shares_buffers) return begin_block(next);
  next_block_ = next;
  KernelRun::BlockEnds& ends = run_->block_ends[id_.group];
  ends.latest.no_earlier_than(scalar_.time());
  if (++ends.count % run_->cores_in_block() != 0) return;
  const int cube = id_.group * run_->chip.cores_per_group();
  for (int core = cube; core < cube + run_->chip.cores_per_group(); ++core) scheduler_.signal_core(core);
}

void Core::join_next_block() {
  const KernelRun::BlockEnds& ends = run_->block_ends[id_.group];
  if (ends.count < *next_block_ / run_->resident * run_->cores_in_block()) return;
  scalar_.start_no_earlier_than(ends.latest);
  begin_block(*std::exchange(next_block_, std::nullopt));
}

void Core::signal() {
  pipes_.mark_all();
  pipes_[Pipe::kScalar].sleep_until(scheduler_.now());
}

Moment Core::stop() {
  Moment end = scalar_.time();
  if (!block_) return end;
  for (const auto& unit : pipes_) {
    if (!unit->empty() && !ScalarUnit::ends_block(unit->queue().head())) end.no_earlier_than(unit->free());
  }
  for (const auto& unit : pipes_) end.no_earlier_than(unit->done());
  run_->observer.on(Hung{id_, block_->index, blocked_pipes(pipes_, scalar_, block_->sync.flags())});
  run_->announce(BlockEnded{id_, block_->start, end, scalar_.busy()});
  return end;
}

double Core::progress() const {
  if (!block_ && !next_block_) return 1;
  const int64_t before = (block_ ? block_->index : *next_block_) / run_->resident;
  return (static_cast<double>(before) + (block_ ? scalar_.source().progress() : 0)) /
         static_cast<double>(ceil_div(run_->info.blocks - run_->first_block(id_), run_->resident));
}

void Core::resume(Pipe pipe) {
  if (next_block_) join_next_block();
  pipes_.mark(pipe);
  while (block_) {
    PipeUnit* unit = pipes_.take_marked();
    if (unit == nullptr) return;
    advance(*unit);
    if (unit->pipe() != Pipe::kScalar) continue;
    while (block_ && scalar_.issue()) end_block();
  }
}

void Core::advance(PipeUnit& unit) {
  while (!unit.empty() && !unit.asleep()) {
    const Queued& entry = unit.head();
    InFlight* data = entry.data;
    if (data != nullptr) {
      if (!run_data(unit, *data)) return;
    } else {
      if (!block_->sync.run(unit, entry)) return;
      unit.retire(unit.free());
    }
    scalar_.retired(unit, data);
  }
}

bool Core::may_start(PipeUnit& unit, InFlight& op) {
  if (block_->order && !block_->order->await(unit, op)) return false;
  if (obeys_unit_flag(op)) {
    std::optional<Moment> earliest_end = block_->unit_flags.await(unit, op);
    if (!earliest_end) return false;
    op.earliest_end = std::move(*earliest_end);
  }
  const bool may_lead = run_->lead > Cycles() && !block_->order && gm_operand(op) == nullptr;
  if (unit.free().time <= scheduler_.now() + (may_lead ? run_->lead : Cycles())) return true;
  unit.sleep_until(unit.free().time);
  return false;
}

// The bytes change as an instruction starts. Its end is known at once, or when the memory responds.
bool Core::run_data(PipeUnit& unit, InFlight& op) {
  const GmResponse* response = port_.take_response(unit.pipe());
  if (response == nullptr) {
    if (!may_start(unit, op)) return false;
    if (op.def->touches_bytes()) {
      if (run_->effects != nullptr) run_->observer.on(Started{op, id_, unit.clock(), unit.head_tick()});
      apply(op);
    }
    if (const TileUse* use = gm_operand(op)) {
      port_.request(unit, op, *use, run_->launch.buffers[use->tile.argument]);
      return false;
    }
  }
  finish(unit, op, response);
  return true;
}

Cost Core::cost_of(const Issued& op) {
  if (op.repeat && *op.repeat < run_->costs.size() && run_->costs[*op.repeat])
    return *run_->costs[*op.repeat];
  Cost cost = op.def->cost(op, run_->chip);
  if (const double speed = run_->chip.timing.speed[op.pipe]; speed != 1)
    cost.occupancy = whole_cycles(cost.occupancy.real() / speed);
  if (op.repeat) {
    if (*op.repeat >= run_->costs.size()) run_->costs.resize(*op.repeat + 1);
    run_->costs[*op.repeat] = cost;
  }
  return cost;
}

void Core::finish(PipeUnit& unit, const InFlight& op, const GmResponse* response) {
  const Moment start = unit.free();
  Cost cost = cost_of(op);
  if (response != nullptr)
    cost = {std::max(cost.occupancy, response->end - start.time), cost.latency + response->latency};
  unit.occupy(*op.site, cost, response != nullptr ? &response->transfer : nullptr);
  const Cycles end = unit.free().time;
  // A transfer keeps its place in the queue until its last request has gone.
  const Moment last_request = response != nullptr ? Moment{response->end, unit.free().after} : Moment();
  run_->announce(Executed{.core = id_,
                          .serial = unit.started(),
                          .op = op,
                          .start = start,
                          .end = end,
                          .done = end + cost.latency,
                          .transfer = response != nullptr ? response->transfer : Transfer()});
  if (obeys_unit_flag(op)) follow_unit_flag(unit, op, start, cost.latency);
  if (block_->order) {
    block_->order->note_started(unit, op);
    pipes_.mark_all();
  }
  if (op.def->ends_in_barrier != nullptr && op.def->ends_in_barrier(op))
    unit.stall_until(unit.signal_at_head(*op.site, {}), *op.site);
  unit.retire(response != nullptr ? last_request : start);
}

void Core::apply(const Issued& op) {
  EffectLogs* effects = run_->effects;
  if (op.def->read != nullptr) {
    const uint8_t* bytes = op.a().space == Space::kGm ? run_->launch.buffers[op.a().argument].bytes : nullptr;
    if (effects != nullptr) bytes = effects->caught_up(id_).of(op.a());
    // A run without values is made only if such a value cannot change its path.
    scalar_.source().deliver(bytes != nullptr ? op.def->read(op, bytes) : Scalar());
  } else if (effects != nullptr) {
    effects->append(id_, op);
  }
}

void Core::follow_unit_flag(PipeUnit& unit, const InFlight& op, const Moment& start, Cycles latency) {
  if (op.earliest_end.time > unit.free().time) {
    // It went at the other pipe's pace; the time that this added counts as waiting.
    const Pipe partner = unit.pipe() == Pipe::kCube ? Pipe::kFixpipe : Pipe::kCube;
    unit.stall_until({.moment = op.earliest_end, .pipe = partner, .core = id_.index}, *op.site,
                     Stall::kUnderUnitFlag);
    unit.finish_no_earlier_than(unit.begin(*op.site) + latency);
  }
  if (op.integer(Attr::kUnitFlag) != kUnitFlagFlip) return;
  const Cycles hand_over = run_->chip.costs.mmad_latency;
  Signal began = unit.signal_at_head(*op.site, {});
  began.moment = start.signalled(hand_over);
  // An emptied block says that L0C has been read, not that the store has landed.
  if (unit.pipe() == Pipe::kFixpipe)
    began.clock.sums_read =
        std::exchange(began.clock.local[Pipe::kFixpipe], unit.clock().local[Pipe::kFixpipe]);
  block_->unit_flags.flip(op, std::move(began), unit.free().signalled(hand_over));
  pipes_.mark(Pipe::kCube);
  pipes_.mark(Pipe::kFixpipe);
}

}  // namespace cubesim
