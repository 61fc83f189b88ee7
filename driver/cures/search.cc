#include "driver/cures/search.h"

#include <algorithm>

#include "driver/cures/proposals.h"

namespace cubesim::cures {
namespace {

using Candidate = std::unique_ptr<Version>;

// More lines than this are no cure that anyone would type.
constexpr size_t kMostEdits = 64;

bool is_about_order(FindingKind kind) { return std::ranges::count(kKindsAboutOrder, kind) > 0; }

int64_t count_of(const Version& version, FindingKind kind) {
  return std::ranges::count(version.findings, kind, &Finding::kind);
}

int64_t flag_faults(const Version& version) {
  return count_of(version, FindingKind::kDeadlock) + count_of(version, FindingKind::kFlag);
}

int64_t order_faults(const Version& version) {
  return std::ranges::count_if(version.findings, is_about_order, &Finding::kind);
}

// By the user's line numbers, which stay the same from version to version.
std::tuple<FindingKind, int, int> identity(const Version& version, const Finding& finding) {
  return {finding.kind, version.draft.original(finding.places.front().line),
          version.draft.original(finding.places.back().line)};
}

// The flags and waits that the findings about flags point at.
std::vector<const LineUse*> suspects(const Version& version) {
  std::vector<const LineUse*> found;
  for (const Finding& finding : version.findings) {
    if (finding.kind != FindingKind::kDeadlock && finding.kind != FindingKind::kFlag) continue;
    for (const Place& place : finding.places) {
      if (version.tally.lines.contains(place.line)) found.push_back(&version.tally.lines.at(place.line));
    }
  }
  return found;
}

class Search {
 public:
  Search(const Chip& chip, Trials& trials) : chip_(chip), trials_(trials) {}

  Candidate improve(const Version& version) {
    const std::vector<const LineUse*> lines = suspects(version);
    for (const LineUse* line : lines) {
      const Ids broken =
          line->is_local_flag() ? line->ids & version.tally.use_of(line->channel).broken() : Ids();
      for (size_t id = 0; id < broken.size(); ++id) {
        if (broken[id])
          return mend(version, line->channel, mend_flag(version, line->channel, static_cast<int>(id)));
      }
    }
    for (const auto& entry : version.tally.counters) {
      if (entry.second.broken() && !lines.empty())
        return mend(version, entry.first, mend_counter(version, entry.first));
    }
    if (flag_faults(version) > 0) return nullptr;
    for (const FindingKind kind : {FindingKind::kRace, FindingKind::kBarrier}) {
      const auto finding = std::ranges::find(version.findings, kind, &Finding::kind);
      if (finding != version.findings.end()) return order(version, *finding);
    }
    return nullptr;
  }

 private:
  template <class Flags>
  Candidate primed_and_drained(Candidate version, const Flags& flags) {
    if (!version) return nullptr;
    const Edits ends = priming_and_draining(*version, flags);
    return ends.empty() ? std::move(version) : trials_.read(version->draft.with(ends));
  }

  // Of the proposals that make more flags pair up, the one that leaves least to cure.
  template <class Flags>
  Candidate mend(const Version& version, const Flags& flags, const Proposals& proposals) {
    const auto rank = [](const Version& one) {
      return std::tuple(one.tally.broken_flags(), flag_faults(one), order_faults(one));
    };
    Candidate best;
    for (const Edits& edits : proposals) {
      Candidate next = primed_and_drained(trials_.read(version.draft.with(edits)), flags);
      if (!next || next->tally.broken_flags() >= version.tally.broken_flags() || !trials_.run(*next))
        continue;
      if (order_faults(*next) == 0) return next;
      if (!best || rank(*next) < rank(*best)) best = std::move(next);
    }
    return best;
  }

  bool cures(Version* next, const Version& version, const Finding& finding) {
    if (next == nullptr || next->tally.broken_flags() > version.tally.broken_flags() || !trials_.run(*next))
      return false;
    const auto is_the_same = [&](const Finding& other) {
      return is_about_order(other.kind) && identity(*next, other) == identity(version, finding);
    };
    return flag_faults(*next) == 0 && std::ranges::none_of(next->findings, is_the_same) &&
           count_of(*next, FindingKind::kLimit) <= count_of(version, FindingKind::kLimit);
  }

  Candidate order(const Version& version, const Finding& finding) {
    const int one = finding.places.front().line;
    const int other = finding.places.back().line;
    for (const PipeProposal& proposal : order_pipes(version, chip_, one, other)) {
      Candidate next = trials_.read(version.draft.with(proposal.edits));
      for (const Channel& ring : proposal.rings) next = primed_and_drained(std::move(next), ring);
      if (cures(next.get(), version, finding)) return next;
    }
    for (const Edits& edits : order_cores(version, one, other)) {
      Candidate next = trials_.read(version.draft.with(edits));
      if (cures(next.get(), version, finding)) return next;
    }
    return nullptr;
  }

  const Chip& chip_;
  Trials& trials_;
};

}  // namespace

std::unique_ptr<Version> search(const Program& program, const Chip& chip, Trials& trials) {
  Candidate version = trials.read(Draft(program.source));
  if (!version || !trials.run(*version) || order_faults(*version) == 0) return nullptr;
  while (version && order_faults(*version) > 0) {
    if (version->draft.changes().size() > kMostEdits) return nullptr;
    version = Search(chip, trials).improve(*version);
  }
  return version;
}

}  // namespace cubesim::cures
