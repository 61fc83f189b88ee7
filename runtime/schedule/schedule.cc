#include "runtime/schedule/schedule.h"

#include "base/error.h"
#include "base/invariant.h"
#include "base/text.h"

namespace cubesim {
namespace {

const char* word_for(Resident resident) {
  switch (resident) {
    case Resident::kNone: return "none";
    case Resident::kA: return "a";
    case Resident::kB: return "b";
  }
  broken_invariant("every choice of resident operand has a word");
}

}  // namespace

std::string Schedule::flags() const {
  return join({fmt::format("--tile-m {},{}", m.l0, m.l1), fmt::format("--tile-n {},{}", n.l0, n.l1),
               fmt::format("--tile-k {},{},{}", k.l0, k.a_l1, k.b_l1),
               fmt::format("--core-tile {}x{}", core.m, core.n), fmt::format("--buffers {}", buffers),
               fmt::format("--unit-flag {}", unit_flag ? "on" : "off"), fmt::format("--swizzle {}", swizzle),
               fmt::format("--split-k {}", split_k == kSplitPerTile ? "tile" : std::to_string(split_k)),
               fmt::format("--resident {}", word_for(resident))},
              " ") +
         (turn_back ? " --turn-back on" : "") + (split_tail ? " --split-tail on" : "");
}

ScheduleRequest ScheduleRequest::exactly(const Schedule& schedule) {
  return {.m = schedule.m,
          .n = schedule.n,
          .k = schedule.k,
          .core = schedule.core,
          .buffers = schedule.buffers,
          .swizzle = schedule.swizzle,
          .split_k = schedule.split_k,
          .unit_flag = schedule.unit_flag,
          .resident = schedule.resident,
          .turn_back = schedule.turn_back,
          .split_tail = schedule.split_tail};
}

}  // namespace cubesim
