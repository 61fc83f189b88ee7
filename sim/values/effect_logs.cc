#include "sim/values/effect_logs.h"

#include <algorithm>

#include "base/interrupt.h"

namespace cubesim {
namespace {

// Each batch brings its core's buffers into the host's cache again, so it should not be small.
constexpr size_t kBatchSize = 256;
// A product takes long, and the other threads have nothing to do until the first batch closes.
constexpr size_t kMostProducts = 64;

}  // namespace

EffectLogs::EffectLogs(const Chip& chip, int groups, std::vector<uint8_t*> arguments, int threads)
    : arguments_(std::move(arguments)), logs_(groups) {
  Bytes total = chip.capacity[Space::kUb] * (chip.vectors_per_core - 1);
  for (const Space space : kLocalSpaces) total += chip.capacity[space];
  for (int group = 0; group < groups; ++group) {
    Log& log = logs_[group];
    log.buffers = Storage(total);
    uint8_t* next = log.buffers.data();
    const auto take = [&](Space space) { return std::exchange(next, next + chip.capacity[space].count()); };
    Memories view{.core = &chip, .arguments = arguments_};
    for (const Space space : kLocalSpaces) view.buffers[space] = take(space);
    log.views.assign(chip.cores_per_group(), view);
    for (int vector = 1; vector < chip.vectors_per_core; ++vector)
      log.views[1 + vector].buffers[Space::kUb] = take(Space::kUb);
    log.copies.emplace(log.views[0],
                       [this, group](const Op& copy) { record({.group = group, .vector = -1}, copy); });
  }
  for (int i = 1; i < std::min(threads, groups + 1); ++i) {
    workers_.emplace_back([this] {
      std::unique_lock lock(mutex_);
      while (!stopping_) {
        if (!apply_one(lock, -1)) changed_.wait(lock);
      }
    });
  }
}

EffectLogs::~EffectLogs() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void EffectLogs::apply(const Batch& batch, const Log& log) {
  size_t products = 0;
  for (const Effect& effect : std::span(batch.places).first(batch.used)) {
    const Memories& memories = log.views[1 + effect.vector];
    if (!effect.is_product) {
      effect.op.def->execute(effect.op, memories);
      continue;
    }
    const Factors& factors = batch.factors[products++];
    multiply_factors(effect.op, factors, products < batch.factors.size() ? &batch.factors[products] : nullptr,
                     memories);
  }
}

bool EffectLogs::apply_one(std::unique_lock<std::mutex>& lock, int group) {
  const auto found = std::ranges::find_if(
      waiting_, [&](int other) { return (group < 0 || other == group) && !logs_[other].busy; });
  if (found == waiting_.end()) return false;
  Log& log = logs_[*found];
  waiting_.erase(found);
  Batch batch = std::move(log.closed.front());
  log.closed.pop_front();
  log.busy = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    apply(batch, log);
  } catch (...) {
    failure = std::current_exception();
  }
  batch.used = 0;
  batch.factors.clear();
  lock.lock();
  if (failure) failure_ = failure;
  spare_.push_back(std::move(batch));
  log.busy = false;
  --unfinished_;
  changed_.notify_all();
  return true;
}

void EffectLogs::help_until(int group, const std::function<bool()>& enough) {
  std::unique_lock lock(mutex_);
  while (!enough()) {
    poll_interrupt();
    if (!apply_one(lock, group)) changed_.wait(lock);
  }
  if (failure_) std::rethrow_exception(failure_);
}

void EffectLogs::close(int group) {
  Log& log = logs_[group];
  if (log.open.used == 0) return;
  const std::lock_guard lock(mutex_);
  log.closed.push_back(std::exchange(log.open, {}));
  if (!spare_.empty()) {
    log.open = std::move(spare_.back());
    spare_.pop_back();
  }
  waiting_.push_back(group);
  ++unfinished_;
  changed_.notify_one();
}

void EffectLogs::append(const CoreId& core, const Op& op) {
  if (discarding_) return;
  Log& log = logs_[core.group];
  // Atomics meet in GM, so they are applied here, in simulated order.
  if (serial_ || op.on(Attr::kAtomic)) {
    drain(core.group);
    return op.def->execute(op, log.views[1 + core.vector]);
  }
  if (log.copies->defer(op)) return;
  if (op.def->flow == Flow::kProduct) {
    const Factors factors = log.copies->make_way_for_product(op);
    return record(core, op, &factors);
  }
  log.copies->make_way_for(op);
  record(core, op);
}

void EffectLogs::record(const CoreId& core, const Op& op, const Factors* factors) {
  Log& log = logs_[core.group];
  if (log.open.used == log.open.places.size()) log.open.places.emplace_back();
  Effect& effect = log.open.places[log.open.used++];
  effect.op = op;
  effect.vector = core.vector;
  effect.is_product = factors != nullptr;
  if (factors != nullptr) log.open.factors.push_back(*factors);
  if (log.open.used < kBatchSize && log.open.factors.size() < kMostProducts) return;
  close(core.group);
  // Applying a batch drives the model out of the host's cache, so this thread applies many in a row. It
  // leaves some to keep the workers busy.
  const size_t for_workers = 2 * workers_.size();
  if (unfinished_ > logs_.size() + for_workers) help_until(-1, [&] { return unfinished_ <= for_workers; });
}

void EffectLogs::fill(const CoreId& core, const Tile& tile, double value) {
  static const OpDef kSetWindow{.execute = [](const Op& op, const Memories& memories) {
    fill_tile(memories.of(op.out()), op.out(), encode(real_part(op.out().type), op.real(Attr::kP)));
  }};
  append(core, {.def = &kSetWindow,
                .operands = {{Role::kOut, {tile, Access::kWrite}}},
                .attrs = {{Attr::kP, Scalar::of_real(value)}}});
}

const Memories& EffectLogs::caught_up(const CoreId& core) {
  drain(core.group);
  return logs_[core.group].views[1 + core.vector];
}

void EffectLogs::drain(int group) {
  logs_[group].copies->perform_all();
  close(group);
  help_until(group, [&] { return logs_[group].closed.empty() && !logs_[group].busy; });
}

void EffectLogs::drain() {
  for (int group = 0; group < std::ssize(logs_); ++group) {
    logs_[group].copies->perform_all();
    close(group);
  }
  help_until(-1, [&] { return unfinished_ == 0; });
}

void EffectLogs::finish() {
  for (Log& log : logs_) log.copies->forget_all();
  drain();
}

void EffectLogs::move_argument(size_t argument, uint8_t* bytes) {
  drain();
  arguments_[argument] = bytes;
}

void EffectLogs::go_serial() {
  if (!std::exchange(serial_, true)) drain();
}

}  // namespace cubesim
