#include "sim/core/blocked.h"

namespace cubesim {
namespace {

// How many further statements are searched for a set.
constexpr int64_t kLookAhead = 1'000'000;

bool lacks_set(const Blocked& pipe) { return pipe.sync == Sync::kWaitFlag && pipe.next_set == nullptr; }

void offer(Sync sync, const FlagName& flag, const Site* site, std::vector<Blocked>& blocked) {
  if (sync != Sync::kSetFlag) return;
  for (Blocked& pipe : blocked) {
    if (lacks_set(pipe) && pipe.flag == flag) pipe.next_set = site;
  }
}

void search_source(InstructionSource& source, std::vector<Blocked>& blocked) {
  const int64_t give_up = source.statements() + kLookAhead;
  Issued op;
  while (std::ranges::any_of(blocked, lacks_set) && source.next(op)) {
    offer(op.def->sync, op.flag, op.site, blocked);
    if (op.def->read != nullptr) source.deliver({});
    if (source.statements() <= give_up) continue;
    for (Blocked& pipe : blocked) pipe.searched_to_end = false;
    return;
  }
}

}  // namespace

std::vector<Blocked> blocked_pipes(const Pipes& pipes, const ScalarUnit& scalar, Flags& flags) {
  std::vector<Blocked> blocked;
  for (const auto& unit : pipes) {
    if (unit->empty() || ScalarUnit::ends_block(unit->queue().head())) continue;
    const Queued& head = unit->queue().head();
    Blocked& pipe = blocked.emplace_back(Blocked{.pipe = head.pipe,
                                                 .sync = head.sync,
                                                 .flag = head.flag,
                                                 .site = head.site,
                                                 .sequence = head.sequence,
                                                 .data = head.data,
                                                 .fifo = head.fifo});
    if (pipe.sync != Sync::kWaitFlag) continue;
    pipe.sets = flags.sets(pipe.flag);
    pipe.lost_sets = flags.lost_sets(pipe.flag);
  }
  for (const auto& unit : pipes) {
    unit->queue().for_each([&](const Queued& entry) { offer(entry.sync, entry.flag, entry.site, blocked); });
  }
  if (const auto& entry = scalar.fetched()) offer(entry->sync, entry->flag, entry->site, blocked);
  search_source(scalar.source(), blocked);
  return blocked;
}

}  // namespace cubesim
