#include "sim/checks/gm_races.h"

#include <boost/container/small_vector.hpp>
#include <boost/icl/interval_map.hpp>

#include "base/error.h"

namespace cubesim {

struct GmRaces::Visit {
  CoreId core;
  int32_t block, line;
  uint32_t tick;
  Pipe pipe;
  Access access;

  bool same_pipe(const Visit& other) const { return core.index == other.core.index && pipe == other.pipe; }
  bool operator==(const Visit& other) const { return same_pipe(other) && tick == other.tick; }
};

struct GmRaces::Shadows {
  // The last write of some bytes, and each pipe's last read or atomic since.
  struct Visits {
    boost::container::small_vector<Visit, 1> list;

    bool operator==(const Visits& other) const { return list == other.list; }
    Visits& operator+=(const Visits& other) {
      for (const Visit& visit : other.list) {
        const auto replaced = [&](const Visit& old) {
          return visit.access == Access::kWrite || (old.same_pipe(visit) && old.access == visit.access);
        };
        list.erase(std::remove_if(list.begin(), list.end(), replaced), list.end());
        list.push_back(visit);
      }
      return *this;
    }
  };
  using Range = boost::icl::right_open_interval<int64_t>;
  std::map<int32_t, boost::icl::interval_map<int64_t, Visits, boost::icl::partial_absorber, std::less,
                                             boost::icl::inplace_plus, boost::icl::inter_section, Range>>
      arguments;
};

GmRaces::GmRaces(const Program& program, const Kernel& kernel, Findings& findings)
    : program_(program),
      findings_(findings),
      uses_(argument_uses(program, kernel)),
      shadows_(std::make_unique<Shadows>()) {}

GmRaces::~GmRaces() = default;

bool GmRaces::compare(const Started& started, const Tile& tile, const Visit& earlier, const Visit& now,
                      Bytes first, Bytes size) {
  if (earlier.access == Access::kRead && now.access == Access::kRead) return false;
  const bool same_core = earlier.core.index == now.core.index;
  // Two blocks that took turns on one core here could run side by side elsewhere.
  const bool same_block = same_core && earlier.block == now.block;
  if (same_block == same_core &&
      started.clock.knows(now.core.index, earlier.core.index, earlier.pipe, earlier.tick))
    return false;
  if (same_block && (started.inferred_sync || earlier == now)) return false;
  const auto place = [&] {
    return fmt::format("{} bytes from byte {} of '{}' in GM", size.count(), first.count(),
                       program_.arguments[tile.argument].name);
  };
  const auto report = [&](std::string_view kind, Severity severity, const auto& describe) {
    findings_.add(kind, severity, {earlier.line, now.line}, describe);
  };
  const bool both_atomic = earlier.access == Access::kAtomic && now.access == Access::kAtomic;
  if (both_atomic && (is_integer(tile.type) || Atomic(started.op.attrs[Attr::kAtomic]) == Atomic::kMax))
    return false;
  if (same_block && earlier.pipe == now.pipe) {
    if (now.pipe != Pipe::kMte3) return false;
    report("barrier", Severity::kWarning, [&] {
      return fmt::format(
          "Lines {} and {} both store {} and may overlap in their pipe ({}). Put `barrier mte3` between "
          "them.",
          earlier.line, now.line, place(), started.op.whereabouts(now.core));
    });
    return false;
  }
  if (both_atomic) {
    report("atomic", Severity::kWarning, [&] {
      return fmt::format(
          "Blocks {} and {} add floats to {} in no fixed order, so the last bits can change from launch to "
          "launch "
          "on a chip. To repeat them exactly, reduce through a workspace.",
          earlier.block, now.block, place());
    });
    return false;
  }
  report("race", Severity::kError, [&] {
    const auto verb = [](const Visit& visit) { return visit.access == Access::kRead ? "reads" : "writes"; };
    return fmt::format(
        "{} race on {}: line {} ({}, block {}, {}) {} them and line {} ({}, {}) {} them, and nothing orders "
        "the two. {}",
        race_kind(earlier.access != Access::kRead, now.access != Access::kRead), place(), earlier.line,
        earlier.core.name(), earlier.block, name_of(earlier.pipe), verb(earlier), now.line,
        started.op.whereabouts(now.core), name_of(now.pipe), verb(now),
        same_block ? flag_cure(earlier.pipe, earlier.line, now.pipe, now.line)
                   : "Give each block its own bytes, use an atomic store, or order them with `cross_set` and "
                     "`cross_wait`.");
  });
  return !same_core;
}

bool GmRaces::check(const Started& started, const Tile& tile, Access access) {
  if (!uses_[tile.argument].written) return false;
  const Visit now{started.core,    static_cast<int32_t>(started.op.block),
                  started.op.line, started.tick,
                  started.op.pipe, access};
  auto& shadow = shadows_->arguments[tile.argument];
  std::vector<Visit> met;  // so that a pair of instructions counts once, not once a row
  bool raced = false;
  Geometry(tile).for_each_runs([&](const Runs& runs) {
    for (int64_t i = 0; i < runs.count; ++i) {
      const Shadows::Range range(runs.start + i * runs.stride, runs.start + i * runs.stride + runs.length);
      for (auto [segment, end] = shadow.equal_range(range); segment != end; ++segment) {
        const Shadows::Range shared = segment->first & range;
        for (const Visit& earlier : segment->second.list) {
          if (std::find(met.rbegin(), met.rend(), earlier) != met.rend()) continue;
          met.push_back(earlier);
          raced |= compare(started, tile, earlier, now, Bytes(shared.lower()),
                           Bytes(shared.upper() - shared.lower()));
        }
      }
      shadow.add({range, Shadows::Visits{{now}}});
    }
  });
  return raced;
}

}  // namespace cubesim
