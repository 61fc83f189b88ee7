#include "sim/core/scalar_unit.h"

namespace cubesim {
namespace {

const Site kNoSite;

void add_settings(const Op& op, Queued& entry) {
  if (op.has(Attr::kScope)) entry.scope = op.word<Scope>(Attr::kScope);
  entry.waits_at_release = op.on(Attr::kMode);
  for (const Attr* kind : {&Attr::kEntry, &Attr::kRoom}) {
    if (op.has(*kind))
      entry.fifo =
          FifoWait{.for_room = *kind == Attr::kRoom, .entry = static_cast<int32_t>(op.integer(*kind))};
  }
}

}  // namespace

void ScalarUnit::restart(KernelRun& run, const Moment& when) {
  run_ = &run;
  time_ = when;
  fetched_.reset();
  source_.reset();
  spare_.clear();
  for (InFlight& op : storage_) spare_.push_back(&op);
}

void ScalarUnit::begin_block(int64_t block, InferredOrder* order) {
  const int subblock = run_->info.per_vector_core ? 0 : std::max(core_.vector, 0);
  source_ = run_->kernel.open({.kind = core_.kind(), .block = block, .subblock = subblock});
  order_ = order;
  block_ = block;
  statements_ = 0;
  source_ended_ = has_dropped_ = false;
  ordered_tick_.reset();
}

bool ScalarUnit::issue() {
  while (pipes_[Pipe::kScalar].empty()) {
    if (!fetched_) {
      if (source_ended_) return true;
      fetch();
    } else if (PipeUnit& unit = pipes_[fetched_->pipe]; unit.queue().full()) {
      break;
    } else {
      enqueue(unit);
    }
  }
  return false;
}

void ScalarUnit::fetch() {
  if (spare_.empty()) spare_.push_back(&storage_.emplace_back());
  InFlight& op = *spare_.back();
  source_ended_ = !source_->next(op);
  for (const FailedCheck& check : source_->failed_checks()) run_->observer.on(CheckFailed{block_, check});
  const int64_t statements = source_ended_ ? source_->statements() : op.sequence;
  const Cycles busy_before = busy();
  statements_ = statements;
  time_.issue_for(busy() - busy_before);
  if (source_ended_) return fetch_end_of_block();
  if (order_ != nullptr) order_->follow(op);
  const Admission admission = run_->observer.admit(core_, op);
  if (admission == Admission::kDrop) {
    has_dropped_ = true;
    pipes_.mark(Pipe::kCube);
    pipes_.mark(Pipe::kFixpipe);
  }
  if (admission != Admission::kRun) return;
  // Field by field: a temporary would be read back before its parts had left the host's store buffer.
  Queued& entry = fetched_.emplace();
  entry.sync = op.def->sync;
  entry.pipe = op.pipe;
  entry.flag = op.flag;
  entry.site = op.site;
  entry.sequence = op.sequence;
  if (entry.sync == Sync::kSetFlag || entry.sync == Sync::kWaitFlag) return;
  if (entry.sync != Sync::kNone) return add_settings(op, entry);
  if (order_ != nullptr) order_->infer(op);
  op.uses_unit_flag = op.on(Attr::kUnitFlag);
  entry.data = &op;
  spare_.pop_back();
}

void ScalarUnit::fetch_end_of_block() {
  if (const auto fault = source_->fault()) run_->observer.on(BlockFaulted{block_, *fault});
  fetched_ = Queued{
      .sync = Sync::kBarrier, .flag = {.from = Pipe::kAll}, .site = &kNoSite, .sequence = statements_ + 1};
}

// A read of GM is over before the next instruction issues. Other accesses need a flag, as any pipe's do.
void ScalarUnit::note_own_order(const Queued& entry) {
  if (entry.sync == Sync::kBarrier && entry.flag.from == Pipe::kAll) ordered_tick_.reset();
  if (entry.data != nullptr && entry.data->a().space != Space::kGm && order_ == nullptr && !ordered_tick_)
    ordered_tick_ = pipes_[Pipe::kScalar].head_tick() - 1;
}

void ScalarUnit::enqueue(PipeUnit& unit) {
  const Queued& entry = *fetched_;
  if (unit.pipe() == Pipe::kScalar) note_own_order(entry);
  if (const Moment& room = unit.queue().next_room(); room.time > time_.time) {
    run_->announce(Waited{.core = core_,
                          .pipe = Pipe::kScalar,
                          .site = *entry.site,
                          .since = time_.time,
                          .until = room.time,
                          .from_core = core_.index,
                          .from_pipe = unit.pipe(),
                          .stall = Stall::kForRoom,
                          .after = Link::cause_of(room)});
    time_ = room;
  }
  if (unit.empty()) pipes_.mark(unit.pipe());
  Queue::Slot& slot = unit.queue().push(entry, time_);
  if (std::exchange(clock_is_news_[unit.pipe()], false)) slot.scalar_clock = clock_;
  fetched_.reset();
}

void ScalarUnit::retired(const PipeUnit& unit, InFlight* data) {
  if (data != nullptr) spare_.push_back(data);
  if (unit.pipe() == Pipe::kScalar) {
    time_.no_earlier_than(unit.free());
    time_.no_earlier_than(unit.done());
    Clock clock = unit.signal_drained(kNoSite).clock;
    if (ordered_tick_) clock.local[Pipe::kScalar] = *ordered_tick_;
    clock_ = std::make_shared<const Clock>(std::move(clock));
    clock_is_news_.fill(true);
    // The code may now look at what it has waited for.
    if (run_->info.reads_host_bytes && data == nullptr && run_->effects != nullptr)
      run_->effects->drain(core_.group);
  } else if (!fetched_ || fetched_->pipe == unit.pipe()) {
    pipes_.mark(Pipe::kScalar);
  }
}

}  // namespace cubesim
