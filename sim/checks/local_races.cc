#include "sim/checks/local_races.h"

#include "sim/stream/vector_order.h"

namespace cubesim {
namespace {

bool lies_within(const Footprint& part, const Footprint& whole) {
  return whole.begin <= part.begin && part.end <= whole.end;
}

}  // namespace

std::string LocalRaces::overlap_hint(const Footprint& a, const Footprint& b) const {
  if (a.tile.address == b.tile.address) return "";
  const Tile& low = a.tile.address < b.tile.address ? a.tile : b.tile;
  const Tile& high = a.tile.address < b.tile.address ? b.tile : a.tile;
  return fmt::format(
      " The tiles overlap: {} is padded to [{}, {}] and so takes {} bytes, but the next starts at byte {}; "
      "if they are meant to be apart, start it at byte {} or later.",
      context_.describe(low), low.padded_rows(), low.padded_cols(), low.box_size().count(), high.address,
      low.address + low.box_size().count());
}

void LocalRaces::report_race(const Started& started, const Racer& earlier, const Racer& now) {
  // The author meant program order, whichever ran first here.
  const Racer& first = earlier.footprint.sequence < now.footprint.sequence ? earlier : now;
  const Racer& second = &first == &earlier ? now : earlier;
  const auto writes = [](const Racer& racer) { return racer.direction == Direction::kWrite; };
  const auto story = [&](const Racer& racer) {
    return fmt::format("the {} on line {} ({}) {}", racer.footprint.def->name, racer.footprint.line(),
                       name_of(racer.pipe), writes(racer) ? "writes" : "reads");
  };
  const auto copies_to_fb = [](const Racer& racer) {
    return racer.pipe == Pipe::kFixpipe && racer.footprint.source == Space::kL1;
  };
  // C++ gives a slice of a tile an address of its own.
  const bool is_slice = writes(first) != writes(second) && (lies_within(first.footprint, second.footprint) ||
                                                            lies_within(second.footprint, first.footprint));
  const auto describe = [&] {
    const Overlap shared = overlap(first.footprint, second.footprint);
    return fmt::format(
        "{} race in {}, on {} bytes from byte {}: {} them and {} them, and no flag orders the two ({}). "
        "{}{}{}",
        race_kind(writes(first), writes(second)), title_of(now.footprint.tile.space), shared.size.count(),
        shared.first.count(), story(first), story(second), whereabouts(started),
        copies_to_fb(first) || copies_to_fb(second)
            ? "A copy into FB runs on the fixpipe (FIX), not on MTE1. "
            : "",
        context_.order_advice(started.core, first.pipe, second.pipe),
        is_slice ? "" : overlap_hint(first.footprint, second.footprint));
  };
  // Tiles that overlap may be a mistake of their own, whatever the flags.
  const bool one_tile = first.footprint.tile.address == second.footprint.tile.address;
  context_.findings.add(FindingKind::kRace, Severity::kError,
                        {first.footprint.site->place, second.footprint.site->place}, describe,
                        one_tile ? std::optional(PipePair{first.pipe, second.pipe}) : std::nullopt);
}

// A load that lands on part of another tile before anything has read that tile.
bool LocalRaces::check_clobbering(const Started& started, const Footprint& load) {
  const History& history = histories_[load.tile.space];
  const Footprint* loaded = history.newest(started.op.pipe, Direction::kWrite, 0, load);
  if (loaded == nullptr || loaded->source != Space::kGm || loaded->tile.address == load.tile.address)
    return false;
  if (loaded->is_scratch || load.is_scratch) return false;
  for (const Pipe pipe : kEveryPipe) {
    const Footprint* read = history.newest(pipe, Direction::kRead, 0, *loaded);
    if (read != nullptr && read->sequence > loaded->sequence) return false;
  }
  context_.findings.add(
      FindingKind::kOverlap, Severity::kWarning, {loaded->site->place, load.site->place}, [&] {
        const Overlap shared = overlap(*loaded, load);
        return fmt::format(
            "The load on line {} overwrites {} bytes, from {} byte {}, that line {} loaded and nothing has "
            "read yet ({}).{}",
            load.line(), shared.size.count(), title_of(load.tile.space), shared.first.count(), loaded->line(),
            whereabouts(started), overlap_hint(*loaded, load));
      });
  return true;
}

void LocalRaces::check_barrier(const Started& started, const TileUse& use, const Footprint& footprint) {
  const Op& op = started.op;
  if (op.def->can_overtake == nullptr || !op.def->can_overtake(op, use, context_.chip)) return;
  const Footprint* before = histories_[use.tile.space].newest(
      op.pipe, Direction::kWrite, started.clock.local[op.pipe], footprint, footprint.tick);
  if (before == nullptr) return;
  context_.findings.add(
      FindingKind::kBarrier, Severity::kWarning, {before->site->place, footprint.site->place}, [&] {
        std::string what = use.writes() ? "write the same bytes" : "write and then read the same bytes";
        if (use.access == Access::kUpdate)
          what = fmt::format("are mmads of fewer than {} whole fractals into one tile",
                             context_.chip.safe_mmad_fractals);
        return fmt::format("Lines {} and {} {} in {} and may overlap in their pipe ({}). {}", before->line(),
                           footprint.line(), what, title_of(use.tile.space), whereabouts(started),
                           barrier_advice(started.op));
      });
}

void LocalRaces::check_vector_order(const Started& started, const TileUse& use, const Footprint& footprint) {
  if (started.op.pipe != Pipe::kVector || context_.chip.ordered_vector_pipe) return;
  const Footprint* before =
      vector_dependency(histories_[footprint.tile.space], started.clock.local[Pipe::kVector], footprint,
                        direction_of(use), context_.chip);
  // An instruction that uses scratch is several, with barriers of their own around it.
  if (before == nullptr || (use.access == Access::kScratch && before->is_scratch)) return;
  context_.findings.add(
      FindingKind::kBarrier, Severity::kWarning, {before->site->place, footprint.site->place}, [&] {
        const Overlap shared = overlap(*before, footprint);
        return fmt::format(
            "Lines {} and {} use the same {} bytes, from UB byte {}, and one of them writes. On {} they may "
            "overlap in the "
            "vector pipe ({}). Put `{}` between them.",
            before->line(), footprint.line(), shared.size.count(), shared.first.count(), context_.chip.name,
            whereabouts(started), is_pto(footprint.site->place) ? "pto.barrier <PIPE_V>" : "barrier vector");
      });
}

void LocalRaces::check(const Started& started, const TileUse& use) {
  const Issued& op = started.op;
  Footprint footprint = footprint_of(op, use.touched(), started.tick);
  footprint.is_scratch = use.access == Access::kScratch;
  const Direction direction = direction_of(use);
  History& history = histories_[use.tile.space];
  const bool clobbers =
      use.writes() && footprint.source == Space::kGm && check_clobbering(started, footprint);
  if (!context_.kernel.infers_order(started.core.kind())) {
    if (!clobbers) check_barrier(started, use, footprint);
    check_vector_order(started, use, footprint);
    PerPipe<uint32_t> known = started.clock.local;
    if (use.tile.space == Space::kL0c)
      known[Pipe::kFixpipe] = std::max(known[Pipe::kFixpipe], started.clock.sums_read);
    history.for_each_conflict(
        op.pipe, direction, known, footprint, [&](Pipe pipe, Direction theirs, const Footprint& earlier) {
          report_race(started, {earlier, pipe, theirs}, {footprint, op.pipe, direction});
        });
  }
  history.add(op.pipe, direction, footprint);
}

}  // namespace cubesim
