// What all the cores share while one kernel runs.
#pragma once

#include "sim/checks/gm_races.h"
#include "sim/core/cross_flags.h"
#include "sim/effects/effect_logs.h"

namespace cubesim {

struct KernelRun {
  const Chip& chip;
  const Launch& launch;
  const Kernel& kernel;
  const Code& cube_code;
  const Code& vector_code;
  int64_t blocks;
  int groups;
  Findings& findings;
  StepBudget& budget;
  EffectLogs* effects;  // null in a timing-only run
  GmRaces gm_races{*launch.program, kernel, findings};
  CrossFlags cross_flags{groups, chip.vectors_per_core};
  // An instruction was dropped for a fault. What would follow from its absence is not worth reporting.
  bool damaged = false;

  bool checks_hazards() const { return effects != nullptr && !damaged; }

  template <class Event>
  void announce(const Event& event) const {
    for (Listener* listener : launch.listeners) listener->on(event);
  }
};

}  // namespace cubesim
