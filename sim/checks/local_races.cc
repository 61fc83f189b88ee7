#include "sim/checks/local_races.h"

#include "base/error.h"
#include "sim/checks/op_check.h"

namespace cubesim {

std::string_view race_kind(bool first_writes, bool second_writes) {
  if (!first_writes) return "WAR";
  return second_writes ? "WAW" : "RAW";
}

std::string flag_cure(Pipe first, int first_line, Pipe second, int second_line) {
  return fmt::format("Add `set_flag {0} -> {1}` after line {2} and `wait_flag {0} -> {1}` before line {3}.",
                     name_of(first), name_of(second), first_line, second_line);
}

std::string LocalRaces::overlap_hint(const Touch& a, const Touch& b) const {
  if (a.tile.address == b.tile.address) return "";
  const Tile& low = a.tile.address < b.tile.address ? a.tile : b.tile;
  const Tile& high = a.tile.address < b.tile.address ? b.tile : a.tile;
  return fmt::format(
      " The tiles overlap: {} is padded to [{}, {}] and so takes {} bytes, but the next starts at byte {}; "
      "if they are meant to be apart, start it at byte {} or later.",
      describe(low, program_), low.padded_rows(), low.padded_cols(), low.box_size().count(), high.address,
      low.address + low.box_size().count());
}

void LocalRaces::report_race(const Started& started, const Party& earlier, const Party& now) {
  findings_.add("race", Severity::kError, {earlier.touch.line, now.touch.line}, [&] {
    // The author meant program order, whichever ran first here.
    const Party& first = earlier.touch.sequence < now.touch.sequence ? earlier : now;
    const Party& second = &first == &earlier ? now : earlier;
    const auto story = [](const Party& party) {
      return fmt::format("the {} on line {} ({}) {}", info(party.touch.opcode).name, party.touch.line,
                         name_of(party.pipe), party.writes ? "writes" : "reads");
    };
    const auto copies_to_fb = [](const Party& party) {
      return party.pipe == Pipe::kFixpipe && party.touch.opcode == Opcode::kMove;
    };
    const Overlap shared = overlap(first.touch, second.touch);
    return fmt::format(
        "{} race in {}, on {} bytes from byte {}: {} them and {} them, and no flag orders the two ({}). "
        "{}{}{}",
        race_kind(first.writes, second.writes), title_of(now.touch.tile.space), shared.size.count(),
        shared.first.count(), story(first), story(second), started.op.whereabouts(started.core),
        copies_to_fb(first) || copies_to_fb(second)
            ? "A copy into FB runs on the fixpipe (FIX), not on MTE1. "
            : "",
        flag_cure(first.pipe, first.touch.line, second.pipe, second.touch.line),
        overlap_hint(first.touch, second.touch));
  });
}

// A load that lands on part of another tile before anything has read that tile.
bool LocalRaces::check_clobbering(const Started& started, const Touch& touch) {
  const History& history = histories_[touch.tile.space];
  const Touch* loaded = history.newest(Pipe::kMte2, true, 0, touch);
  if (loaded == nullptr || loaded->opcode != Opcode::kLoad || loaded->tile.address == touch.tile.address)
    return false;
  for (size_t pipe = 0; pipe < kPipes; ++pipe) {
    const Touch* read = history.newest(Pipe(pipe), false, 0, *loaded);
    if (read != nullptr && read->sequence > loaded->sequence) return false;
  }
  findings_.add("overlap", Severity::kWarning, {loaded->line, touch.line}, [&] {
    const Overlap shared = overlap(*loaded, touch);
    return fmt::format(
        "The load on line {} overwrites {} bytes, from {} byte {}, that line {} loaded and nothing has read "
        "yet ({}).{}",
        touch.line, shared.size.count(), title_of(touch.tile.space), shared.first.count(), loaded->line,
        started.op.whereabouts(started.core), overlap_hint(*loaded, touch));
  });
  return true;
}

void LocalRaces::check_barrier(const Started& started, const Touch& touch) {
  const Op& op = started.op;
  const bool small_sum =
      op.opcode == Opcode::kMmad && op.accumulates() &&
      touch.tile.rows * touch.tile.cols < kSafeMmadFractals * kFractalLines * kFractalLines;
  if (op.opcode != Opcode::kLoad && !small_sum) return;
  const Touch* before =
      histories_[touch.tile.space].newest(op.pipe, true, started.clock.local[op.pipe], touch);
  if (before == nullptr || before->opcode != op.opcode) return;
  findings_.add("barrier", Severity::kWarning, {before->line, touch.line}, [&] {
    return fmt::format(
        "Lines {} and {} {} in {} and may overlap in their pipe ({}). Put `barrier {}` between them.",
        before->line, touch.line,
        small_sum ? "are mmads of fewer than 10 fractals into one tile" : "load into the same bytes",
        title_of(touch.tile.space), started.op.whereabouts(started.core), name_of(op.pipe));
  });
}

void LocalRaces::check(const Started& started, const Tile& tile, bool write) {
  const Issued& op = started.op;
  const Touch touch = touch_of(op, tile, started.tick, op.sequence);
  History& history = histories_[tile.space];
  const bool clobbers = write && op.opcode == Opcode::kLoad && check_clobbering(started, touch);
  if (!started.inferred_sync) {
    if (write && !clobbers) check_barrier(started, touch);
    for (size_t index = 0; index < kPipes; ++index) {
      const auto pipe = Pipe(index);
      for (const bool wrote : {true, false}) {
        if (pipe == op.pipe || !(wrote || write)) continue;
        if (const Touch* other = history.newest(pipe, wrote, started.clock.local[pipe], touch)) {
          report_race(started, {*other, pipe, wrote}, {touch, op.pipe, write});
        }
      }
    }
  }
  history.add(op.pipe, write, touch);
}

}  // namespace cubesim
