#include "sim/core/cross_flags.h"

#include "base/error.h"

namespace cubesim {

CrossFlags::Parties CrossFlags::parties_of(const CoreId& sender, Scope scope, int id) const {
  const auto cores = [&](int first_group, int end_group, bool vector) {
    std::vector<int> list;
    for (int group = first_group; group < end_group; ++group) {
      for (int i = 0; i < (vector ? vectors_ : 1); ++i)
        list.push_back(group * (1 + vectors_) + (vector ? 1 + i : 0));
    }
    return list;
  };
  const auto own_group = [&](bool vector) { return cores(sender.group, sender.group + 1, vector); };
  const bool vector = sender.is_vector();
  const auto ids = static_cast<int>(kCrossFlagIds);
  switch (scope) {
    case Scope::kAll: return {cores(0, groups_, vector), cores(0, groups_, vector), id};
    case Scope::kPair: return {own_group(vector), own_group(vector), id};
    case Scope::kGroup: return {own_group(vector), own_group(!vector), id};
    default:  // on the cube core, the second vector core's ids follow the first's
      if (vector) return {{sender.index}, own_group(false), id + ids * sender.vector};
      return {{sender.index}, {sender.index + 1 + id / ids}, id % ids};
  }
}

std::vector<int> CrossFlags::set(const CoreId& sender, Scope scope, int id, Signal signal,
                                 Findings& findings) {
  const int line = signal.line;
  const auto push = [&](std::deque<Signal>& queue, Signal raised) {
    if (queue.size() >= kCounterLimit) {
      findings.add("flag", Severity::kError, {line}, [&] {
        return fmt::format(
            "The counter of cross-core flag {} overflows: it is set more than {} times before it is waited "
            "for ({}). "
            "Wait for a flag back before setting it again.",
            id, kCounterLimit, sender.name());
      });
    }
    if (queue.size() < 64 * kCounterLimit) queue.push_back(std::move(raised));
  };
  Signal joint = signal;
  push(unmatched_[{sender.index, scope, id}], std::move(signal));
  const Parties parties = parties_of(sender, scope, id);
  if (std::ranges::any_of(parties.senders, [&](int core) { return unmatched_[{core, scope, id}].empty(); }))
    return {};
  for (const int core : parties.senders) {
    std::deque<Signal>& queue = unmatched_[{core, scope, id}];
    joint.moment.no_earlier_than(queue.front().moment);
    joint.clock.join(queue.front().clock);
    queue.pop_front();
  }
  for (const int core : parties.receivers) push(counters_[{core, parties.id}], joint);
  return parties.receivers;
}

std::optional<Signal> CrossFlags::take(int core, int id) {
  std::deque<Signal>& queue = counters_[{core, id}];
  if (queue.empty()) return std::nullopt;
  Signal signal = std::move(queue.front());
  queue.pop_front();
  signal.clock = signal.clock.arriving(core);
  return signal;
}

void CrossFlags::report_leftovers(Findings& findings) const {
  const auto report = [&](int id, const std::deque<Signal>& queue) {
    if (queue.empty()) return;
    findings.add("flag", Severity::kWarning, {queue.back().line}, [&] {
      return fmt::format(
          "Cross-core flag {0} is left set when the kernel ends, and would leak into the next one. Match it "
          "with `cross_wait {0}`.",
          id);
    });
  };
  for (const auto& [key, queue] : counters_) report(key.second, queue);
  for (const auto& [key, queue] : unmatched_) report(std::get<2>(key), queue);
}

}  // namespace cubesim
