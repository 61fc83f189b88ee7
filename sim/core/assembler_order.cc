#include "sim/core/assembler_order.h"

#include <algorithm>

namespace cubesim {
namespace {

// A construct further back than this has long been over.
constexpr size_t kRememberedConstructs = 256;

}  // namespace

AssemblerOrder::AssemblerOrder(const PerSpace<History>& histories, const PerPipe<uint32_t>& serials)
    : histories_(histories), serials_(serials) {
  for (auto& runs : closed_) runs.set_capacity(kRememberedConstructs);
}

void AssemblerOrder::close_innermost() {
  for (const Pipe pipe : kEveryPipe) {
    const uint32_t before = open_.back().before[pipe];
    if (serials_[pipe] == before) continue;
    auto& runs = closed_[pipe];
    while (!runs.empty() && runs.back().before >= before) runs.pop_back();
    runs.push_back({before, serials_[pipe]});
  }
  open_.pop_back();
}

void AssemblerOrder::follow(const Issued& op) {
  while (std::ssize(open_) > op.constructs_kept) close_innermost();
  while (open_.size() < op.site->constructs.size()) {
    const int32_t construct = op.site->constructs[open_.size()];
    open_.push_back({construct, serials_});
    for (const Consumer& consumer : waits_at_entry_[construct]) order_local(consumer, false);
  }
}

void AssemblerOrder::wait_for(Pipe consumer, Pipe producer, uint32_t serial) {
  const auto run = std::ranges::lower_bound(closed_[producer], serial, {}, &Closed::last);
  if (run != closed_[producer].end() && run->before < serial) serial = run->last;
  waits_[consumer][producer] = std::max(waits_[consumer][producer], serial);
}

void AssemblerOrder::remember(const Consumer& consumer, Pipe producer, uint32_t serial) {
  const auto outermost =
      std::ranges::find_if(open_, [&](const Open& open) { return open.before[producer] >= serial; });
  if (outermost == open_.end()) return;
  std::vector<Consumer>& consumers = waits_at_entry_[outermost->construct];
  const auto same = std::ranges::find_if(consumers, [&](const Consumer& old) {
    return old.footprint.site == consumer.footprint.site &&
           old.footprint.tile.space == consumer.footprint.tile.space && old.direction == consumer.direction;
  });
  (same != consumers.end() ? *same : consumers.emplace_back()) = consumer;
}

void AssemblerOrder::order_local(const Consumer& consumer, bool learn) {
  const PerPipe<uint32_t> met = waits_[consumer.pipe];
  histories_[consumer.footprint.tile.space].for_each_conflict(
      consumer.pipe, consumer.direction, met, consumer.footprint,
      [&](Pipe producer, Direction /*theirs*/, const Footprint& earlier) {
        wait_for(consumer.pipe, producer, earlier.tick);
        if (learn) remember(consumer, producer, earlier.tick);
      });
}

// Loads to the same bytes are exempt, and the vector pipe's barriers are among the exact dependencies.
void AssemblerOrder::order_within_pipe(const Consumer& consumer) {
  const Pipe pipe = consumer.pipe;
  if (pipe == Pipe::kMte2 || pipe == Pipe::kVector) return;
  const History& history = histories_[consumer.footprint.tile.space];
  if (history.newest(pipe, Direction::kWrite, waits_[pipe][pipe], consumer.footprint) != nullptr)
    waits_[pipe][pipe] = serials_[pipe];
}

void AssemblerOrder::order_in_gm(const Issued& op, const TileUse& use) {
  Accesses& latest = latest_by_pointer_[use.tile.argument];
  for (const Pipe producer : kEveryPipe) {
    const uint32_t serial =
        std::max(latest[Direction::kWrite][producer], use.writes() ? latest[Direction::kRead][producer] : 0);
    if (serial <= waits_[op.pipe][producer]) continue;
    wait_for(op.pipe, producer, producer == op.pipe ? serials_[producer] : serial);
  }
  latest[direction_of(use)][op.pipe] = serials_[op.pipe] + 1;
}

PerPipe<uint32_t> AssemblerOrder::waits_of(const Issued& op) {
  op.for_each_access([&](const TileUse& use) {
    if (use.tile.space == Space::kGm) return order_in_gm(op, use);
    const Consumer consumer{op.pipe, direction_of(use), footprint_of(op, use.touched(), 0)};
    order_local(consumer, true);
    order_within_pipe(consumer);
  });
  return waits_[op.pipe];
}

}  // namespace cubesim
