// A core's scalar unit: it runs the blocks one after another and fills the queues.
#include <bit>

#include "base/error.h"
#include "sim/checks/op_check.h"
#include "sim/core/core.h"

namespace cubesim {
namespace {

// An inferred dependency on an instruction further back than this has long been met.
constexpr size_t kRememberedFinishes = 256;

}  // namespace

Core::Block::Block(KernelRun& run, const CoreId& core, int64_t number, Cycles when)
    : index(number),
      start(when),
      interpreter(core.is_vector() ? run.vector_code : run.cube_code,
                  {number, run.blocks, std::max(core.vector, 0), run.chip.vectors_per_core}, run.budget,
                  run.findings),
      flags(core, run.effects != nullptr ? &run.findings : nullptr),
      races(*run.launch.program, run.findings),
      written(*run.launch.program, run.findings) {}

Core::Core(const sc_core::sc_module_name& name, Scheduler& scheduler, const Chip& chip, const CoreId& id)
    : sc_module(name), scheduler_(scheduler), id_(id) {
  using enum Pipe;
  for (const Pipe pipe : id.is_vector() ? std::vector{kScalar, kMte2, kVector, kMte3}
                                        : std::vector{kScalar, kMte2, kMte1, kCube, kFixpipe, kMte3}) {
    pipes_[pipe] =
        std::make_unique<PipeUnit>(name_of(pipe).c_str(), scheduler, id.index, pipe, chip.queue_depth);
  }
  memory.bind(*this);
  payload_.set_extension(&transaction_);
}

Core::~Core() { payload_.clear_extension(&transaction_); }

void Core::start(KernelRun& run, const Moment& when) {
  run_ = &run;
  scalar_ = when;
  fetched_.reset();
  for (const auto& unit : pipes_) {
    if (!unit) continue;
    unit->queue.clear();
    unit->vacated.assign(unit->queue.capacity(), when);
    unit->finished.set_capacity(run.kernel.inferred_sync ? kRememberedFinishes : 0);
    unit->free = unit->done = when;
    unit->issued = unit->started;
  }
  block_.reset();
  if (id_.group >= run.groups || (id_.is_vector() ? run.kernel.vector : run.kernel.cube).empty()) return;
  begin_block(id_.group);
  pipes_[Pipe::kScalar]->sleep_until(when.time);
}

void Core::begin_block(int64_t index) { block_.emplace(*run_, id_, index, scalar_.time); }

void Core::end_block() {
  block_->flags.report_leftovers();
  if (const auto* fill = block_->unit_flags.last_fill(); fill != nullptr && run_->checks_hazards()) {
    run_->findings.add("flag", Severity::kWarning, {fill->start.line}, [&] {
      return fmt::format(
          "This mmad leaves unit flags full that no fixpipe empties ({}). Store all of its result with "
          "unit_flag=3.",
          id_.name());
    });
  }
  run_->announce(
      BlockEnded{id_, block_->start, scalar_, run_->chip.timing.scalar * block_->interpreter.statements()});
  const int64_t next = block_->index + run_->groups;
  next < run_->blocks ? begin_block(next) : block_.reset();
}

double Core::progress() const {
  if (!block_) return 1;
  const int64_t before = block_->index / run_->groups;
  return (static_cast<double>(before) + block_->interpreter.progress()) /
         static_cast<double>(ceil_div(run_->blocks - id_.group, run_->groups));
}

void Core::signal() { pipes_[Pipe::kScalar]->sleep_until(scheduler_.now()); }

void Core::resume(Pipe pipe) {
  mark(pipe);
  while (unsettled_ != 0 && block_) {
    // The scalar unit goes last, when the most room has been made for it.
    const auto next = Pipe(std::bit_width(unsettled_) - 1);
    unsettled_ &= ~(1U << static_cast<int>(next));
    if (PipeUnit* unit = pipes_[next].get()) advance(*unit);
    if (next == Pipe::kScalar) issue();
  }
}

// The scalar unit stands still while its own queue holds a wait, a read or a barrier.
void Core::issue() {
  while (block_ && pipes_[Pipe::kScalar]->queue.empty()) {
    if (!fetched_ && block_->ended) {
      end_block();
      continue;
    }
    if (!fetched_ && !fetch()) continue;
    PipeUnit& unit = *pipes_[fetched_pipe_];
    if (unit.queue.full()) return;
    if (const Moment& room = unit.vacated.front(); room.time > scalar_.time) {
      run_->announce(
          Waited{id_, Pipe::kScalar, fetched_->line, scalar_.time, room.time, id_.index, unit.pipe});
      scalar_ = room;
    }
    unit.vacated.pop_front();
    fetched_->issued = scalar_;
    if (!std::exchange(unit.knows_scalar_clock, true)) fetched_->scalar_clock = scalar_clock_;
    if (unit.queue.empty()) mark(unit.pipe);
    unit.queue.push_back(*std::move(fetched_));
    fetched_.reset();
  }
}

bool Core::fetch() {
  const Code::Step* step = block_->interpreter.next();
  const int64_t statements = block_->interpreter.statements();
  scalar_.time +=
      run_->chip.timing.scalar * (statements - std::exchange(block_->statements_charged, statements));
  if (step != nullptr) return is_sync(step->opcode) ? fetch_sync(*step) : fetch_data(*step);
  // A block ends when all of its pipes have.
  block_->ended = true;
  fetched_ = Queued{.opcode = Opcode::kBarrier, .flag = {.from = Pipe::kAll}};
  fetched_pipe_ = Pipe::kScalar;
  return true;
}

bool Core::fetch_sync(const Code::Step& step) {
  const Op& op = block_->interpreter.constant_fields(step);
  const int64_t id = op.has(Attr::kId) ? block_->interpreter.flag_id(step) : 0;
  const FlagName flag{Pipe(op.attrs[Attr::kPipe]), Pipe(op.attrs[Attr::kTo]), static_cast<int>(id)};
  const auto scope = Scope(op.attrs[Attr::kScope]);
  const auto complain = [&](const std::string& cause) {
    run_->findings.add("flag", Severity::kError, {op.line},
                       [&] { return fmt::format("{} ({})", cause, id_.name()); });
    run_->damaged = true;
    return false;
  };
  const bool local = op.has(Attr::kTo);
  const bool per_vector =
      !id_.is_vector() &&
      (scope == Scope::kOne || (op.opcode == Opcode::kCrossWait && run_->chip.single_vector_flags));
  const int64_t ids = local ? kFlagIds : kCrossFlagIds * (per_vector ? run_->chip.vectors_per_core : 1);
  if (id < 0 || id >= ids) return complain(fmt::format("The flag id is {}; use 0 to {}", id, ids - 1));
  for (const Pipe pipe : {flag.from, flag.to}) {
    if (pipe == Pipe::kAll || pipes_[pipe]) continue;
    if (op.opcode == Opcode::kBarrier) return false;  // nothing runs there, so there is nothing to wait for
    return complain(fmt::format("A {} core has no {} pipe; name one that it has",
                                id_.is_vector() ? "vector" : "cube", name_of(pipe)));
  }
  if (local && !id_.is_vector() && !run_->chip.scalar_flags) {
    const auto joins = [&](Pipe pipe) { return flag.from == pipe || flag.to == pipe; };
    if (joins(Pipe::kScalar) || (joins(Pipe::kCube) && joins(Pipe::kMte3))) {
      run_->findings.add("limit", Severity::kError, {op.line}, [&] {
        return fmt::format("A cube core of {} has no flag {}; use `barrier all`", run_->chip.name,
                           flag.text());
      });
    }
  }
  fetched_.emplace(Queued{.opcode = op.opcode, .flag = flag, .scope = scope, .line = op.line});
  fetched_pipe_ = op.pipe;
  return true;
}

bool Core::fetch_data(const Code::Step& step) {
  if (spare_ops_.empty()) spare_ops_.push_back(&ops_.emplace_back());
  Issued& op = *spare_ops_.back();
  block_->interpreter.evaluate(step, op);
  if (!check_op(op, id_, run_->chip, run_->launch, run_->findings)) {
    run_->damaged = true;
    mark(Pipe::kCube);
    mark(Pipe::kFixpipe);
    return false;
  }
  if (op.does_nothing()) return false;
  spare_ops_.pop_back();
  const uint32_t serial = ++pipes_[op.pipe]->issued;
  if (run_->kernel.inferred_sync) block_->order.infer(op, serial);
  fetched_.emplace(Queued{.opcode = op.opcode, .line = op.line, .op = &op});
  fetched_pipe_ = op.pipe;
  return true;
}

}  // namespace cubesim
