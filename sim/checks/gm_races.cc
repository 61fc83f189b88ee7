#include "sim/checks/gm_races.h"

#include <boost/icl/interval_map.hpp>

#include "base/error.h"

namespace cubesim {

struct GmRaces::PastAccess {
  CoreId core;
  int32_t block;
  const Site* site;
  uint32_t tick;
  Pipe pipe;
  Access access;

  bool same_pipe(const PastAccess& other) const {
    return core.index == other.core.index && pipe == other.pipe;
  }
  bool operator==(const PastAccess& other) const { return same_pipe(other) && tick == other.tick; }
};

struct GmRaces::Shadows {
  // The last write of some bytes, and each pipe's last read or atomic since.
  struct PastAccesses {
    std::vector<PastAccess> list;

    bool operator==(const PastAccesses& other) const { return list == other.list; }
    PastAccesses& operator+=(const PastAccesses& other) {
      for (const PastAccess& one : other.list) {
        const auto replaced = [&](const PastAccess& old) {
          return one.access == Access::kWrite || (old.same_pipe(one) && old.access == one.access);
        };
        list.erase(std::remove_if(list.begin(), list.end(), replaced), list.end());
        list.push_back(one);
      }
      return *this;
    }
  };
  using Range = boost::icl::right_open_interval<int64_t>;
  boost::icl::interval_map<int64_t, PastAccesses, boost::icl::partial_absorber, std::less,
                           boost::icl::inplace_plus, boost::icl::inter_section, Range>
      by_address;
};

GmRaces::GmRaces(const CheckContext& context) : context_(context), shadows_(std::make_unique<Shadows>()) {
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

GmRaces::~GmRaces() = default;

bool GmRaces::compare(const Started& started, const Tile& tile, const PastAccess& earlier,
                      const PastAccess& now, Bytes first, Bytes size) {
  if (earlier.access == Access::kRead && now.access == Access::kRead) return false;
  const bool same_core = earlier.core.index == now.core.index;
  // Two blocks that took turns on one core here could run side by side elsewhere.
  const bool same_block = same_core && earlier.block == now.block;
  if (same_block == same_core &&
      started.clock.knows(now.core.index, earlier.core.index, earlier.pipe, earlier.tick))
    return false;
  if (same_block && (context_.kernel.inferred_sync || earlier == now)) return false;
  const auto place = [&] {
    return fmt::format("{} bytes from byte {} of '{}' in GM", size.count(), first.count(),
                       context_.buffers[tile.argument].name);
  };
  const auto report = [&](FindingKind kind, Severity severity, const auto& describe) {
    context_.findings.add(kind, severity, {earlier.site->place, now.site->place}, describe);
  };
  const bool both_atomic = earlier.access == Access::kAtomic && now.access == Access::kAtomic;
  if (both_atomic && (is_integer(tile.type) || started.op.word<Atomic>(Attr::kAtomic) == Atomic::kMax))
    return false;
  if (same_block && earlier.pipe == now.pipe) {
    if (now.pipe != Pipe::kMte3) return false;
    report(FindingKind::kBarrier, Severity::kWarning, [&] {
      return fmt::format(
          "Lines {} and {} both store {} and may overlap in their pipe ({}). Put `barrier mte3` between "
          "them.",
          earlier.site->place.line, now.site->place.line, place(), whereabouts(started));
    });
    return false;
  }
  if (both_atomic) {
    report(FindingKind::kAtomic, Severity::kWarning, [&] {
      return fmt::format(
          "Blocks {} and {} add floats to {} in no fixed order, so the last bits can change from launch to "
          "launch "
          "on a chip. To repeat them exactly, reduce through a workspace.",
          earlier.block, now.block, place());
    });
    return false;
  }
  report(FindingKind::kRace, Severity::kError, [&] {
    const auto verb = [](const PastAccess& one) { return one.access == Access::kRead ? "reads" : "writes"; };
    return fmt::format(
        "{} race on {}: line {} ({}, block {}, {}) {} them and line {} ({}, {}) {} them, and nothing orders "
        "the two. {}",
        race_kind(earlier.access != Access::kRead, now.access != Access::kRead), place(),
        earlier.site->place.line, earlier.core.name(), earlier.block, name_of(earlier.pipe), verb(earlier),
        now.site->place.line, whereabouts(started), name_of(now.pipe), verb(now),
        same_block ? flag_cure(earlier.pipe, earlier.site->place.line, now.pipe, now.site->place.line)
                   : "Give each block its own bytes, use an atomic store, or order them with `cross_set` and "
                     "`cross_wait`.");
  });
  return !same_core;
}

bool GmRaces::check(const Started& started, const TileUse& use) {
  const Tile tile = use.touched();
  if (!tracked_[tile.argument]) return false;
  const int64_t base = context_.buffers[tile.argument].address.count();
  const PastAccess now{started.core,    static_cast<int32_t>(started.op.block),
                       started.op.site, started.tick,
                       started.op.pipe, use.access};
  auto& shadow = shadows_->by_address;
  std::vector<PastAccess> met;  // so that a pair of instructions counts once, not once a row
  bool raced = false;
  Geometry(tile).for_each_runs([&](const Runs& runs) {
    for (int64_t i = 0; i < runs.count; ++i) {
      const Shadows::Range range(base + runs.start + i * runs.stride,
                                 base + runs.start + i * runs.stride + runs.length);
      for (auto [segment, end] = shadow.equal_range(range); segment != end; ++segment) {
        const Shadows::Range shared = segment->first & range;
        for (const PastAccess& earlier : segment->second.list) {
          if (std::find(met.rbegin(), met.rend(), earlier) != met.rend()) continue;
          met.push_back(earlier);
          raced |= compare(started, tile, earlier, now, Bytes(shared.lower() - base),
                           Bytes(shared.upper() - shared.lower()));
        }
      }
      shadow.add({range, Shadows::PastAccesses{{now}}});
    }
  });
  return raced;
}

}  // namespace cubesim
