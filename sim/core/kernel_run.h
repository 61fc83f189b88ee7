// What all the cores share while one kernel runs.
#pragma once

#include "sim/core/cross_flags.h"
#include "sim/events/launch.h"
#include "sim/values/effect_logs.h"

namespace cubesim {

struct KernelRun {
  KernelRun(const Chip& on, const Launch& of, KernelSource& source, Observer& checker, EffectLogs* logs)
      : chip(on),
        launch(of),
        kernel(source),
        info(source.info()),
        groups(static_cast<int>(std::min<int64_t>(info.blocks, of.groups_on(on)))),
        observer(checker),
        effects(logs),
        cross_flags(on, groups, checker) {}

  const Chip& chip;
  const Launch& launch;
  KernelSource& kernel;
  const KernelInfo& info;
  const int groups;
  Observer& observer;
  EffectLogs* const effects;  // null in a timing-only run
  CrossFlags cross_flags;
  // An instruction was dropped for a fault, so a unit flag that it would have flipped must hold nothing up.
  bool damaged = false;

  template <class Event>
  void announce(const Event& event) const {
    for (Listener* listener : launch.listeners) listener->on(event);
  }
};

}  // namespace cubesim
