// Looks for edits after which a program has no race, no deadlock and no faulty flag or barrier.
#pragma once

#include "driver/cures/trials.h"

namespace cubesim::cures {

inline constexpr std::array kKindsAboutOrder = {FindingKind::kRace, FindingKind::kDeadlock,
                                                FindingKind::kFlag, FindingKind::kBarrier};

// The cured program, which has been run; null if none was found. Mistakes are cured one after another, flags
// that do not pair up first, as races and deadlocks follow from those.
std::unique_ptr<Version> search(const Program& program, const Chip& chip, Trials& trials);

}  // namespace cubesim::cures
