// Says who waits for what, once nothing on the chip can move.
#include "base/error.h"
#include "base/text.h"
#include "sim/core/core.h"

namespace cubesim {
namespace {

// How far the rest of the program is searched for a set.
constexpr int64_t kLookAhead = 1'000'000;

}  // namespace

std::string Core::prospects(const FlagName& flag) {
  const Flags::State& state = block_->flags.state(flag);
  std::string past =
      state.sets == 0 ? "nothing has set it" : fmt::format("its {} earlier set(s) are used up", state.sets);
  if (state.merged > 0) past += ", and one was lost because the flag was already set";
  const auto sets_it = [&](const Queued& entry) {
    return entry.opcode == Opcode::kSetFlag && entry.flag == flag;
  };
  const auto& queue = pipes_[flag.from]->queue;
  int line = 0;
  if (const auto queued = std::ranges::find_if(queue, sets_it); queued != queue.end()) {
    line = queued->line;
  } else if (fetched_ && sets_it(*fetched_)) {
    line = fetched_->line;
  } else {
    Interpreter ahead = block_->interpreter;
    const int64_t give_up = ahead.statements() + kLookAhead;
    for (const Code::Step* step = ahead.next(); step != nullptr && line == 0; step = ahead.next()) {
      if (ahead.statements() > give_up)
        return past + fmt::format(", and no set comes in the next {} statements", kLookAhead);
      const Op& op = ahead.constant_fields(*step);
      if (op.opcode == Opcode::kSetFlag && op.pipe == flag.from && Pipe(op.attrs[Attr::kTo]) == flag.to &&
          ahead.flag_id(*step) == flag.id)
        line = op.line;
    }
  }
  if (line == 0) return past + fmt::format(", and no set can still come: add `set_flag {}`", flag.text());
  return past +
         fmt::format(
             ", and the next set, on line {}, is itself held up{}", line,
             state.sets == 0 && line > pipes_[flag.to]->queue.front().line
                 ? fmt::format(
                       " (if this is a loop's first wait, prime it with `set_flag {}` before the loop)",
                       flag.text())
                 : "");
}

std::string Core::blockage(const PipeUnit& unit) {
  const Queued& head = unit.queue.front();
  switch (head.opcode) {
    case Opcode::kWaitFlag: return fmt::format("for the flag {}: {}", head.flag.text(), prospects(head.flag));
    case Opcode::kCrossWait:
      return fmt::format(
          "for cross-core flag {}, and no set can still come: each sender has ended or is blocked",
          head.flag.id);
    case Opcode::kBarrier: return "for the other pipes to drain";
    default:
      if (!head.op->on(Attr::kUnitFlag)) return "for data from a blocked pipe";
      return head.opcode == Opcode::kMmad ? "for its L0C blocks to be emptied by a fixpipe with unit_flag=3"
                                          : "for its L0C blocks to be filled by an mmad with unit_flag=3";
  }
}

void Core::report_deadlock() {
  std::vector<const PipeUnit*> blocked;
  std::vector<int> lines;
  for (const auto& unit : pipes_) {
    // Line 0 is the wait for the end of the block.
    if (!unit || unit->queue.empty() || unit->queue.front().line == 0) continue;
    blocked.push_back(unit.get());
    lines.push_back(unit->queue.front().line);
    scalar_.no_earlier_than(unit->free);
  }
  for (const auto& unit : pipes_) {
    if (unit) scalar_.no_earlier_than(unit->done);
  }
  run_->findings.add("deadlock", Severity::kError, lines, [&] {
    std::vector<std::string> waits;
    waits.reserve(blocked.size());
    for (const PipeUnit* unit : blocked) {
      waits.push_back(fmt::format("{} waits on line {} {}.", name_of(unit->pipe), unit->queue.front().line,
                                  blockage(*unit)));
    }
    return fmt::format("Deadlock on {}, block {}.\n{}", id_.name(), block_->index, join(waits, "\n"));
  });
  run_->announce(
      BlockEnded{id_, block_->start, scalar_, run_->chip.timing.scalar * block_->interpreter.statements()});
}

}  // namespace cubesim
