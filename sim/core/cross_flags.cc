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
    for (int vector = 0; kind == CoreKind::kVector && vector < vectors_; ++vector)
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

void CrossFlags::note_use(Counter& counter, const CoreId& core, int id, const Signal& use, bool is_wait) {
  if (counter.last_site != nullptr && use.clock.local[counter.last_pipe] < counter.last_tick)
    observer_.on(CounterContested{core, id, is_wait, *counter.last_site, *use.site});
  counter.last_site = use.site;
  counter.last_pipe = use.pipe;
  counter.last_tick = use.clock.local[use.pipe];
}

std::vector<int> CrossFlags::set(const CoreId& sender, int64_t block, Scope scope, int id, Signal signal) {
  const Site& site = *signal.site;
  const auto push = [&](Counter& counter, Count raised) {
    const int64_t count = std::ssize(counter.counts);
    if (count >= chip_.cross_flag_count) observer_.on(CounterOverflowed{sender, id, site});
    if (count < kKeptOverflow * chip_.cross_flag_count) counter.counts.push_back(std::move(raised));
  };
  Counter& own = unmatched_[{sender.index, scope, id}];
  note_use(own, sender, id, signal, false);
  signal.clock = signal.clock.leaving(sender.index);
  Count joint{std::move(signal), block / blocks_};
  push(own, joint);
  const Members members = members_of(sender, scope, id);
  if (std::ranges::any_of(members.senders, [&](int core) {
        return unmatched_[{core, scope, id}].counts.empty();
      }))
    return {};
  for (const int core : members.senders) {
    std::deque<Count>& counts = unmatched_[{core, scope, id}].counts;
    joint.signal.moment.no_earlier_than(counts.front().signal.moment);
    joint.signal.clock.join(counts.front().signal.clock);
    joint.wave = std::min(joint.wave, counts.front().wave);
    counts.pop_front();
  }
  for (const int core : members.receivers)
    push(counters_[{core, scope == Scope::kOne, members.received_id}], joint);
  return members.receivers;
}

std::optional<Signal> CrossFlags::take(const CoreId& core, int64_t block, std::optional<Scope> scope, int id,
                                       const Signal& waiting) {
  const bool of_one = scope ? scope == Scope::kOne : counters_[{core.index, false, id}].counts.empty();
  Counter& counter = counters_[{core.index, of_one, id}];
  if (counter.counts.empty()) return std::nullopt;
  Count count = std::move(counter.counts.front());
  counter.counts.pop_front();
  note_use(counter, core, id, waiting, true);
  if (count.wave != block / blocks_)
    observer_.on(CounterInherited{core, id, *count.signal.site, *waiting.site});
  count.signal.clock = count.signal.clock.arriving(core.index);
  return count.signal;
}

void CrossFlags::report_leftovers() const {
  const auto report = [&](int id, const Counter& counter) {
    if (!counter.counts.empty()) observer_.on(CounterLeftSet{id, *counter.counts.back().signal.site});
  };
  for (const auto& [key, counter] : counters_) report(std::get<2>(key), counter);
  for (const auto& [key, counter] : unmatched_) report(std::get<2>(key), counter);
}

}  // namespace cubesim
