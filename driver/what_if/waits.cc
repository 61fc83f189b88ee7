#include "driver/what_if/waits.h"

#include <filesystem>

#include "base/text.h"
#include "driver/what_if/flag_proof.h"

namespace cubesim {
namespace {

// A flag is tried beside this many of its pipe's instructions, and only for the costliest waits.
constexpr size_t kFurthestMove = 6;
constexpr size_t kMostGroupsMoved = 6;

struct WaitingTimes : Listener {
  void on(const Waited& event) override { by_site[{&event.site, event.pipe}] += event.until - event.since; }

  std::map<std::pair<const Site*, Pipe>, Cycles> by_site;
};

// A barrier, or the sets and waits that take each other's flags and so can only go together.
struct FlagGroup {
  std::vector<const Site*> sites;  // by line
  const Site* costliest = nullptr;
  Cycles waited;
};

bool by_place(const Site* a, const Site* b) {
  return std::tie(place_of(*a), a->place) < std::tie(place_of(*b), b->place);
}

std::string line_text(const Site* site, const std::filesystem::path& program) {
  const Place& place = place_of(*site);
  const std::filesystem::path file(place.file);
  if (file.lexically_normal() == program.lexically_normal()) return std::to_string(place.line);
  return fmt::format("{} of {}", place.line, file.filename().string());
}

class WaitJudge {
 public:
  WaitJudge(const SyncTraces& traces, const WaitingTimes& times, const std::string& program)
      : times_(times), program_(program), fixed_(traces.unjudged()) {
    for (const SyncTrace& trace : traces.distinct()) survey(proofs_.emplace_back(trace).trace());
    fix_shared_lines();
  }

  bool can_judge() const { return std::ranges::all_of(proofs_, &FlagProof::is_in_program_order); }

  std::vector<WaitChange> changes() const {
    std::vector<WaitChange> found;
    SyncEdit all_needless;
    size_t needed = 0;
    for (const FlagGroup& group : groups()) {
      const SyncEdit removal{.removed = {group.sites.begin(), group.sites.end()}};
      SyncEdit with_the_others = all_needless;
      with_the_others.removed.insert(group.sites.begin(), group.sites.end());
      const std::optional<Objection> objection = object_to(with_the_others);
      if (!objection) {
        all_needless = with_the_others;
        found.push_back(
            {WaitChange::Kind::kNeedless, removal, group.costliest, group.waited, removal_text(group)});
        continue;
      }
      if (group.waited == Cycles()) continue;
      if (needed++ < kMostGroupsMoved) add_moves(group, found);
      if (objection->reused || is_barrier(group.costliest)) {
        found.push_back({WaitChange::Kind::kGuardsReuse, removal, group.costliest, group.waited,
                         wait_text(group.costliest), objection->reused});
      }
    }
    return found;
  }

 private:
  // A queue of Ascend C, or a FIFO, has flags that are not the user's to remove.
  static bool is_written_as_sync(const Site& site) {
    if (!site.origin) return true;
    const std::string text = lower(site.origin->text);
    return text.find("flag") != std::string::npos || text.find("barrier") != std::string::npos;
  }

  // A line of a C++ helper serves all its callers, so it cannot be edited for one.
  void fix_shared_lines() {
    std::map<Place, std::vector<const Site*>> by_line;
    for (const auto& [site, step] : kinds_) {
      if (site->origin) by_line[site->origin->place].push_back(site);
    }
    for (const auto& [place, sites] : by_line) {
      if (sites.size() > 1) fixed_.insert(sites.begin(), sites.end());
    }
  }

  void survey(const SyncTrace& trace) {
    size_t end_of_work = trace.size();
    while (end_of_work > 0 && trace[end_of_work - 1].sync == Sync::kBarrier) --end_of_work;
    for (size_t i = 0; i < trace.size(); ++i) {
      const SyncStep& step = trace[i];
      const auto [first, is_new] = kinds_.try_emplace(step.site, step);
      const bool does_more = first->second.sync != step.sync || first->second.pipe != step.pipe;
      if (does_more || (is_new && !step.is_work() && !is_written_as_sync(*step.site)))
        fixed_.insert(step.site);
      // A barrier at the very end costs nothing, and is customary.
      if (step.sync == Sync::kBarrier && i < end_of_work) barriers_.insert(step.site);
    }
  }

  bool is_barrier(const Site* site) const { return kinds_.at(site).sync == Sync::kBarrier; }

  Cycles waited_at(const Site* site) const {
    const SyncStep& step = kinds_.at(site);
    const auto found = times_.by_site.find({site, step.pipe});
    return step.sync == Sync::kSetFlag || found == times_.by_site.end() ? Cycles() : found->second;
  }

  std::vector<std::set<const Site*>> joined_sites() const {
    std::vector<std::set<const Site*>> joined;
    joined.reserve(barriers_.size());
    for (const Site* barrier : barriers_) joined.push_back({barrier});
    for (const FlagProof& proof : proofs_) {
      for (const auto& pair : proof.pairs()) {
        std::set<const Site*> merged = {pair.first, pair.second};
        std::erase_if(joined, [&](const std::set<const Site*>& sites) {
          if (!sites.contains(pair.first) && !sites.contains(pair.second)) return false;
          merged.insert(sites.begin(), sites.end());
          return true;
        });
        joined.push_back(std::move(merged));
      }
    }
    return joined;
  }

  std::vector<FlagGroup> groups() const {
    std::vector<FlagGroup> list;
    for (const std::set<const Site*>& sites : joined_sites()) {
      if (std::ranges::any_of(sites, [&](const Site* site) { return fixed_.contains(site); })) continue;
      FlagGroup& group = list.emplace_back(FlagGroup{{sites.begin(), sites.end()}});
      std::ranges::sort(group.sites, by_place);
      group.costliest = *std::ranges::max_element(group.sites, {}, [&](const Site* site) {
        return std::pair(waited_at(site), kinds_.at(site).sync != Sync::kSetFlag);
      });
      for (const Site* site : group.sites) group.waited += waited_at(site);
    }
    // Of two that each make the other needless, the first is named.
    std::ranges::sort(list, [](const FlagGroup& a, const FlagGroup& b) {
      return a.waited != b.waited ? a.waited > b.waited : by_place(a.costliest, b.costliest);
    });
    return list;
  }

  std::optional<Objection> object_to(const SyncEdit& edit) const {
    for (const FlagProof& proof : proofs_) {
      if (const std::optional<Objection> objection = proof.object_to(edit)) return objection;
    }
    return std::nullopt;
  }

  // The data instructions of its pipe that follow a wait, or come before a set, nearest first.
  std::vector<const Site*> neighbours_of(const Site* flag) const {
    const SyncStep& kind = kinds_.at(flag);
    const int64_t direction = kind.sync == Sync::kSetFlag ? -1 : 1;
    std::vector<const Site*> sites;
    for (const FlagProof& proof : proofs_) {
      const SyncTrace& trace = proof.trace();
      const int64_t start = std::ranges::find(trace, flag, &SyncStep::site) - trace.begin();
      if (start == std::ssize(trace)) continue;
      for (int64_t i = start + direction;
           i >= 0 && i < std::ssize(trace) && trace[i].site != flag && sites.size() < kFurthestMove;
           i += direction) {
        if (trace[i].sync == Sync::kNone && trace[i].pipe == kind.pipe &&
            std::ranges::count(sites, trace[i].site) == 0)
          sites.push_back(trace[i].site);
      }
      break;
    }
    return sites;
  }

  void add_moves(const FlagGroup& group, std::vector<WaitChange>& found) const {
    for (const Site* flag : group.sites) {
      if (is_barrier(flag)) continue;
      const bool is_set = kinds_.at(flag).sync == Sync::kSetFlag;
      const std::vector<const Site*> neighbours = neighbours_of(flag);
      // It is beside the first already.
      for (size_t i = neighbours.size(); i-- > 1;) {
        const SyncEdit edit{.moved = flag, .beside = neighbours[i], .moves_up = is_set};
        if (flag->constructs != edit.beside->constructs || object_to(edit)) continue;
        const std::string text =
            is_set ? fmt::format(
                         "move the set on line {} up to just after line {}, which is the last that {} needs",
                         line_of(flag), line_of(edit.beside), wait_text(group.costliest))
                   : fmt::format("move {} down to just before line {}, which is the first that needs it",
                                 wait_text(flag), line_of(edit.beside));
        found.push_back(
            {WaitChange::Kind::kMovable, edit, is_set ? group.costliest : flag, group.waited, text});
        break;
      }
    }
  }

  std::string line_of(const Site* site) const { return line_text(site, program_); }

  std::string wait_text(const Site* site) const {
    const FlagName& flag = kinds_.at(site).flag;
    if (is_barrier(site)) return "the barrier on line " + line_of(site);
    return fmt::format("the wait from {} to {} on line {}", name_of(flag.from), name_of(flag.to),
                       line_of(site));
  }

  std::string removal_text(const FlagGroup& group) const {
    std::vector<const Site*> others = group.sites;
    std::erase(others, group.costliest);
    return fmt::format("remove {}{}, as it orders nothing that is not ordered without it{}",
                       wait_text(group.costliest),
                       others.empty() ? "" : ", with " + lines_text(others, program_),
                       group.waited == Cycles() ? ", though it never stalls" : "");
  }

  const WaitingTimes& times_;
  const std::string& program_;
  std::vector<FlagProof> proofs_;
  std::map<const Site*, SyncStep> kinds_;  // the first step of each site
  std::set<const Site*> barriers_;
  std::set<const Site*> fixed_;  // these are not to be edited
};

}  // namespace

std::string lines_text(std::vector<const Site*> sites, const std::string& program) {
  std::ranges::sort(sites, by_place);
  std::vector<std::string> lines;
  lines.reserve(sites.size());
  for (const Site* site : sites) lines.push_back(line_text(site, program));
  return (lines.size() > 1 ? "lines " : "line ") + join(lines);
}

const Place& place_of(const Site& site) { return site.origin ? site.origin->place : site.place; }

std::optional<std::vector<WaitChange>> find_wait_changes(const KeptLaunches& kept, const Setup& setup,
                                                         const std::string& program) {
  SyncTraces traces(setup.chip);
  WaitingTimes times;
  time_again(kept, setup,
             {.listeners = {&times}, .tap = [&](KernelSource& kernel) { return traces.tap(kernel); }});
  if (!traces.complete()) return std::nullopt;
  const WaitJudge judge(traces, times, program);
  return judge.can_judge() ? std::optional(judge.changes()) : std::nullopt;
}

}  // namespace cubesim
