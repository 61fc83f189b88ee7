#include "sim/checks/deadlock.h"

#include "base/text.h"

namespace cubesim {
namespace {

std::string flag_story(const Blocked& pipe) {
  const std::string flag = pipe.flag.text();
  std::string text = fmt::format("for the flag {}: ", flag);
  text += pipe.sets == 0 ? "nothing has set it" : fmt::format("its {} earlier set(s) are used up", pipe.sets);
  if (pipe.lost_sets > 0) text += ", and one was lost because the flag was already set";
  if (pipe.next_set == nullptr) {
    if (!pipe.searched_to_end) return text + ", and no set comes soon";
    return text + ", and no set can still come";
  }
  text += fmt::format(", and the next set, on line {}, is itself held up", pipe.next_set->place.line);
  if (pipe.sets == 0 && pipe.next_set->place.line > pipe.site->place.line)
    text += " (if this is a loop's first wait, the flag must be set once before the loop)";
  return text;
}

std::string data_story(const Op& op) {
  if (!op.on(Attr::kUnitFlag)) return "for data from a blocked pipe";
  return op.out().space == Space::kL0c ? "for its L0C blocks to be emptied by a fixpipe with unit_flag=3"
                                       : "for its L0C blocks to be filled by an mmad with unit_flag=3";
}

std::string cross_story(const Blocked& pipe, const CoreId& core) {
  if (!pipe.fifo) {
    return fmt::format(
        "for cross-core flag {}, and no set can still come: each sender has ended or is blocked",
        pipe.flag.id);
  }
  const std::string_view peer = core.is_vector() ? "the cube core" : "a vector core";
  if (pipe.fifo->for_room) {
    return fmt::format(
        "for room in its FIFO before entry {}, but {} has ended or is blocked before freeing a slot. Each "
        "push needs a pop and a free",
        pipe.fifo->entry, peer);
  }
  return fmt::format(
      "for entry {} of its FIFO, but {} has ended or is blocked before pushing it. Each pop needs a push",
      pipe.fifo->entry, peer);
}

std::string story(const Blocked& pipe, const CoreId& core) {
  switch (pipe.sync) {
    case Sync::kWaitFlag: return flag_story(pipe);
    case Sync::kCrossWait: return cross_story(pipe, core);
    case Sync::kGetToken:
    case Sync::kReleaseToken:
      return fmt::format("for buffer token {}, whose earlier release is in a blocked pipe", pipe.flag.id);
    case Sync::kBarrier: return "for the other pipes to drain";
    case Sync::kNone: return data_story(*pipe.data);
    case Sync::kSetFlag:
    case Sync::kCrossSet: break;
  }
  broken_invariant("a set never blocks its pipe");
}

// Whether it would still hang if the pipes before it did not.
bool hangs_by_itself(const Blocked& pipe) {
  return pipe.sync == Sync::kWaitFlag && (pipe.next_set == nullptr || pipe.lost_sets > 0);
}

}  // namespace

void report_deadlock(const Hung& hung, const CheckContext& context) {
  // The wait that comes first in the program is the cause of those after it.
  std::vector<Blocked> pipes = hung.pipes;
  std::ranges::stable_sort(pipes, {}, &Blocked::sequence);
  std::vector<Place> places;
  places.reserve(pipes.size());
  for (const Blocked& pipe : pipes) places.push_back(pipe.site->place);
  const auto describe = [&] {
    std::string text = fmt::format("Deadlock on {}, block {}.", hung.core.name(), hung.block);
    std::vector<std::string> behind;
    for (const Blocked& pipe : pipes) {
      if (&pipe == pipes.data() || hangs_by_itself(pipe)) {
        text += fmt::format("\n{} waits on line {} {}.", name_of(pipe.pipe), pipe.site->place.line,
                            story(pipe, hung.core));
      } else {
        behind.push_back(fmt::format("{} on line {}", name_of(pipe.pipe), pipe.site->place.line));
      }
    }
    return behind.empty() ? text : fmt::format("{}\nThat holds up {}.", text, join(behind));
  };
  std::optional<PipePair> root;
  if (!pipes.empty() && pipes[0].sync == Sync::kWaitFlag) root = {pipes[0].flag.from, pipes[0].flag.to};
  const auto first_wait = places.empty() ? std::nullopt : std::optional(places[0]);
  context.findings.add(FindingKind::kDeadlock, Severity::kError, places, describe, root, first_wait);
}

}  // namespace cubesim
