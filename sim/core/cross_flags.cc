#include "sim/core/cross_flags.h"

namespace cubesim {
namespace {

// Past an overflow, which is reported, only this many times the counter's limit are kept.
constexpr int64_t kKeptOverflow = 64;

}  // namespace

std::vector<int> CrossFlags::cores_of(CoreKind kind, int first_group, int end_group) const {
  std::vector<int> cores;
  for (int group = first_group; group < end_group; ++group) {
    const int cube = group * chip_.cores_per_group();
    if (kind == CoreKind::kCube) cores.push_back(cube);
    for (int vector = 0; kind == CoreKind::kVector && vector < chip_.vectors_per_core; ++vector)
      cores.push_back(cube + 1 + vector);
  }
  return cores;
}

CrossFlags::Members CrossFlags::members_of(const CoreId& sender, Scope scope, int id) const {
  const auto in_own_group = [&](CoreKind kind) { return cores_of(kind, sender.group, sender.group + 1); };
  const CoreKind own = sender.kind();
  const CoreKind other = sender.is_vector() ? CoreKind::kCube : CoreKind::kVector;
  switch (scope) {
    case Scope::kAll: {
      std::vector<int> cores = cores_of(own, 0, blocks_);
      if (per_vector_core_) cores.resize(blocks_);
      return {cores, cores, id};
    }
    case Scope::kPair: return {in_own_group(own), in_own_group(own), id};
    case Scope::kGroup: return {in_own_group(own), in_own_group(other), id};
    case Scope::kOne: break;
  }
  // On the cube core, the second vector core's ids follow the first's.
  const auto ids = static_cast<int>(kCrossFlagIds);
  if (sender.is_vector()) return {{sender.index}, in_own_group(other), id + ids * sender.vector};
  return {{sender.index}, {sender.index + 1 + id / ids}, id % ids};
}

std::vector<int> CrossFlags::set(const CoreId& sender, Scope scope, int id, Signal signal) {
  const Site& site = *signal.site;
  const auto push = [&](std::deque<Signal>& queue, Signal raised) {
    if (std::ssize(queue) >= chip_.cross_flag_count) observer_.on(CounterOverflowed{sender, id, site});
    if (std::ssize(queue) < kKeptOverflow * chip_.cross_flag_count) queue.push_back(std::move(raised));
  };
  Signal joint = signal;
  push(unmatched_[{sender.index, scope, id}], std::move(signal));
  const Members members = members_of(sender, scope, id);
  if (std::ranges::any_of(members.senders, [&](int core) { return unmatched_[{core, scope, id}].empty(); }))
    return {};
  for (const int core : members.senders) {
    std::deque<Signal>& queue = unmatched_[{core, scope, id}];
    joint.moment.no_earlier_than(queue.front().moment);
    joint.clock.join(queue.front().clock);
    queue.pop_front();
  }
  for (const int core : members.receivers)
    push(counters_[{core, scope == Scope::kOne, members.received_id}], joint);
  return members.receivers;
}

std::optional<Signal> CrossFlags::take(int core, int id, std::optional<Scope> scope) {
  const bool of_one = scope ? scope == Scope::kOne : counters_[{core, false, id}].empty();
  std::deque<Signal>& queue = counters_[{core, of_one, id}];
  if (queue.empty()) return std::nullopt;
  Signal signal = std::move(queue.front());
  queue.pop_front();
  signal.clock = signal.clock.arriving(core);
  return signal;
}

void CrossFlags::report_leftovers() const {
  const auto report = [&](int id, const std::deque<Signal>& queue) {
    if (!queue.empty()) observer_.on(CounterLeftSet{id, *queue.back().site});
  };
  for (const auto& [key, queue] : counters_) report(std::get<2>(key), queue);
  for (const auto& [key, queue] : unmatched_) report(std::get<2>(key), queue);
}

}  // namespace cubesim
