#include "sim/checks/gm_races.h"

namespace cubesim {

GmRaces::GmRaces(const CheckContext& context, int resident) : context_(context), resident_(resident) {
  for (const Buffer& buffer : context.buffers) {
    bool written = false;
    for (size_t i = 0; i < context.buffers.size(); ++i) {
      const Buffer& other = context.buffers[i];
      written |= context.kernel.writes[i] && other.address < buffer.address + buffer.size &&
                 buffer.address < other.address + other.size;
    }
    tracked_.push_back(written);
  }
}

std::string GmRaces::Meeting::bytes() const {
  return fmt::format("{} bytes from byte {} of '{}' in GM", size.count(), first.count(), buffer.name);
}

// A clock also knows of a core's earlier blocks, so only what it says of the blocks that run together counts.
bool GmRaces::ordered(const Started& started, const GmAccess& earlier, const GmAccess& now) const {
  if (earlier.block / resident_ != now.block / resident_) return false;
  if (earlier.core.index == now.core.index && context_.kernel.infers_order(now.core.kind())) return true;
  return started.clock.knows(now.core.index, earlier.core.index, earlier.pipe, earlier.tick);
}

// An instruction counts once against each earlier line, however many rows and blocks it meets there.
bool GmRaces::is_first_report(FindingKind kind, const GmAccess& earlier) {
  const std::pair key(kind, earlier.site);
  if (std::ranges::find(reported_, key) != reported_.end()) return false;
  reported_.push_back(key);
  return true;
}

std::string GmRaces::race_cure(const GmAccess& earlier, const GmAccess& now) const {
  if (earlier.block == now.block && earlier.core.index == now.core.index)
    return context_.order_advice(now.core, earlier.pipe, now.pipe);
  if (earlier.access == Access::kAtomic && now.access == Access::kAtomic)
    return "Atomics commute only if they are of one operation and one type; make them so, or use two "
           "kernels.";
  if (earlier.block == now.block) return "Order the two cores with a cross-core flag.";
  if (earlier.block / resident_ != now.block / resident_) {
    return fmt::format(
        "Give each block its own bytes, use an atomic store, or use two kernels: only {} block(s) run at a "
        "time, and "
        "no flag orders blocks that do not run together.",
        resident_);
  }
  return "Give each block its own bytes, use an atomic store, or order them with a cross-core flag for all "
         "cores.";
}

void GmRaces::report_race(const Meeting& meeting, const GmAccess& earlier, const GmAccess& now) {
  context_.findings.add(FindingKind::kRace, Severity::kError, {earlier.site->place, now.site->place}, [&] {
    const auto verb = [](const GmAccess& one) { return one.writes() ? "writes" : "reads"; };
    return fmt::format(
        "{} race on {}: line {} ({}, block {}, {}) {} them and line {} ({}, {}) {} them, and nothing orders "
        "the two. {}",
        race_kind(earlier.writes(), now.writes()), meeting.bytes(), earlier.line(), earlier.core.name(),
        earlier.block, name_of(earlier.pipe), verb(earlier), now.line(), whereabouts(meeting.started),
        name_of(now.pipe), verb(now), race_cure(earlier, now));
  });
}

void GmRaces::compare(const Meeting& meeting, const GmAccess& earlier, const GmAccess& now) {
  const bool commute = earlier.same_kind(now) && now.access != Access::kWrite;
  const bool rounds = now.atomic == Atomic::kAdd && !is_integer(now.type);
  if ((commute && !rounds) || ordered(meeting.started, earlier, now)) return;

  const Op& op = meeting.started.op;
  if (earlier.same_pipe(now) && earlier.block == now.block) {
    const bool overtakes = now.writes() && op.def->can_overtake != nullptr &&
                           op.def->can_overtake(op, op.operands.at(Role::kOut), context_.chip);
    if (!overtakes || !is_first_report(FindingKind::kBarrier, earlier)) return;
    context_.findings.add(
        FindingKind::kBarrier, Severity::kWarning, {earlier.site->place, now.site->place}, [&] {
          return fmt::format("Lines {} and {} both store {} and may overlap in their pipe ({}). {}",
                             earlier.line(), now.line(), meeting.bytes(), whereabouts(meeting.started),
                             barrier_advice(meeting.started.op));
        });
  } else if (commute) {
    if (!is_first_report(FindingKind::kAtomic, earlier)) return;
    context_.findings.add(FindingKind::kAtomic, Severity::kWarning, {earlier.site->place, now.site->place},
                          [&] {
                            return fmt::format(
                                "Blocks {} and {} add floats to {} in no fixed order, so the last bits can "
                                "change from launch to launch on a "
                                "chip. To repeat them exactly, reduce through a workspace.",
                                earlier.block, now.block, meeting.bytes());
                          });
  } else {
    raced_ |= earlier.core.index != now.core.index;
    if (is_first_report(FindingKind::kRace, earlier)) report_race(meeting, earlier, now);
  }
}

// A pipe's latest access of a kind stands for its earlier ones in the same block. Of the blocks that have
// ended on its core, one is enough: nothing can be ordered behind both that and the present block.
GmShadow::State GmRaces::after(GmShadow::State before, const GmAccess& now) {
  if (now.access == Access::kWrite && written_ != 0) return written_;
  if (unused_.empty()) {
    unused_.push_back(static_cast<GmShadow::State>(pasts_.size()));
    pasts_.emplace_back();
  }
  const GmShadow::State state = unused_.back();
  unused_.pop_back();
  Past& past = pasts_[state];
  // A window whose rows overlap meets its own bytes again.
  past.met_by = checks_;
  past.next = state;
  if (now.access == Access::kWrite) {
    past.accesses.assign(1, now);
    return written_ = state;
  }
  past.accesses = pasts_[before].accesses;
  const auto is_alike = [&](const GmAccess& old) { return old.same_pipe(now) && old.same_kind(now); };
  const auto latest = std::find_if(past.accesses.rbegin(), past.accesses.rend(), is_alike);
  if (latest != past.accesses.rend() && latest->block == now.block) {
    *latest = now;
    return state;
  }
  if (latest != past.accesses.rend()) {
    const auto older = std::find_if(latest + 1, past.accesses.rend(), is_alike);
    if (older != past.accesses.rend()) past.accesses.erase(older.base() - 1);
  }
  past.accesses.push_back(now);
  return state;
}

bool GmRaces::check(const Started& started, const TileUse& use) {
  const Tile tile = use.touched();
  if (!tracked_[tile.argument]) return false;
  const Buffer& buffer = context_.buffers[tile.argument];
  const GmAccess now{.core = started.core,
                     .block = static_cast<int32_t>(started.op.block),
                     .site = started.op.site,
                     .tick = started.tick,
                     .pipe = started.op.pipe,
                     .access = use.access,
                     .atomic = started.op.word<Atomic>(Attr::kAtomic),
                     .type = tile.type};
  ++checks_;
  written_ = 0;
  met_.clear();
  reported_.clear();
  raced_ = false;

  const auto change = [&](GmShadow::State state, int64_t address, int64_t size) {
    if (pasts_[state].met_by != checks_) {
      const Meeting meeting{started, buffer, Bytes(address) - buffer.address, Bytes(size)};
      for (const GmAccess& earlier : pasts_[state].accesses) compare(meeting, earlier, now);
      const GmShadow::State next = after(state, now);
      pasts_[state].met_by = checks_;
      pasts_[state].next = next;
      met_.push_back(state);
    }
    Past& past = pasts_[state];
    past.size = past.size - Bytes(size);
    pasts_[past.next].size += Bytes(size);
    return past.next;
  };
  Geometry(tile).for_each_runs([&](const Runs& runs) {
    for (int64_t i = 0, start = buffer.address.count() + runs.start; i < runs.count;
         ++i, start += runs.stride)
      shadow_.update(start, start + runs.length, change);
  });
  for (const GmShadow::State state : met_) {
    if (state != 0 && pasts_[state].size == Bytes(0)) unused_.push_back(state);
  }
  return raced_;
}

}  // namespace cubesim
