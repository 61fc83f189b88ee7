// What all the cores share while one kernel runs.
#pragma once

#include "sim/core/cross_flags.h"
#include "sim/events/launch.h"
#include "sim/values/effect_logs.h"

namespace cubesim {

struct KernelRun {
  KernelRun(const Chip& on, const Launch& of, KernelSource& source, Observer& checker, EffectLogs* logs,
            LinkPool& pool)
      : chip(on),
        launch(of),
        kernel(source),
        info(source.info()),
        resident(of.resident_blocks(info, on)),
        observer(checker),
        effects(logs),
        links(pool),
        lead(order_matters_only_in_gm() ? kMostLead : Cycles()),
        cross_flags(on, resident, info, checker),
        block_ends(of.groups_on(on)) {}

  const Chip& chip;
  const Launch& launch;
  KernelSource& kernel;
  const KernelInfo& info;
  const int resident;  // the blocks that run at one time
  Observer& observer;
  EffectLogs* const effects;  // null in a timing-only run
  LinkPool& links;
  // How far ahead of simulated time an instruction outside GM may start. That spares events, and changes no
  // cycle.
  const Cycles lead;
  std::vector<std::optional<Cost>> costs;  // by Op::repeat
  CrossFlags cross_flags;
  // Cores that share buffers start a block together. For each group: the blocks that its cores have ended
  // between them, and when the last did.
  struct BlockEnds {
    int64_t count = 0;
    Moment latest;
  };
  std::vector<BlockEnds> block_ends;

  int64_t first_block(const CoreId& core) const {
    return info.per_vector_core ? core.group * chip.vectors_per_core + core.vector : core.group;
  }
  int cores_in_block() const {
    return (info.has_cube_code ? 1 : 0) + (info.has_vector_code ? vector_cores() : 0);
  }
  int vector_cores() const { return info.one_vector_core ? 1 : chip.vectors_per_core; }

  template <class Event>
  void announce(const Event& event) const {
    for (Listener* listener : launch.listeners) listener->on(event);
  }

 private:
  static constexpr Cycles kMostLead{1 << 16};

  bool order_matters_only_in_gm() const {
    return effects == nullptr && !launch.in_time_order && !info.may_signal && !info.shares_buffers;
  }
};

}  // namespace cubesim
