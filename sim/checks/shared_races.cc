#include "sim/checks/shared_races.h"

namespace cubesim {

void SharedRaces::check(const Started& started, const TileUse& use) {
  const Footprint footprint = footprint_of(started.op, use.touched(), started.tick);
  const auto report = [&](const CoreId& other, Pipe pipe, Direction theirs, const Footprint& earlier) {
    context_.findings.add(
        FindingKind::kRace, Severity::kError, {earlier.site->place, footprint.site->place}, [&] {
          const Overlap shared = overlap(earlier, footprint);
          const bool they_write = theirs == Direction::kWrite;
          return fmt::format(
              "{} race in the {} of {}, on {} bytes from byte {}: line {} ({}, {}) {} them and line {} ({}, "
              "{}) {} them, and "
              "nothing orders the two. Order the two cores with a cross-core flag; a FIFO's entry may be "
              "used only between "
              "its pop and its free.",
              race_kind(they_write, use.writes()), title_of(use.tile.space), owner_.name(),
              shared.size.count(), shared.first.count(), earlier.line(), other.name(), name_of(pipe),
              they_write ? "writes" : "reads", footprint.line(), whereabouts(started),
              name_of(started.op.pipe), use.writes() ? "writes" : "reads");
        });
  };
  for (const auto& entry : users_) {
    const User& user = entry.second;
    if (user.core.index == started.core.index) continue;
    user.history.for_each_conflict(Pipe::kAll, direction_of(use), started.clock.of(user.core.index),
                                   footprint, [&](Pipe pipe, Direction theirs, const Footprint& earlier) {
                                     report(user.core, pipe, theirs, earlier);
                                   });
  }
  User& own = users_[started.core.index];
  own.core = started.core;
  own.history.add(started.op.pipe, direction_of(use), footprint);
}

}  // namespace cubesim
