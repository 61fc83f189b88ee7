#include "sim/checks/causes.h"

#include <set>

#include "base/text.h"

namespace cubesim {
namespace {

using enum FindingKind;

// How many repeats a message names before it only counts them.
constexpr size_t kMostRepeatsNamed = 4;

// A race lets a read come before its write, and a flag that cures it also orders a pipe's own accesses.
bool can_follow_a_race(FindingKind kind) {
  return kind == kUnwritten || kind == kPitch || kind == kDiscarded || kind == kBarrier;
}

void drop_symptoms_of_races(std::vector<Finding>& findings) {
  std::set<Place> racing;
  for (const Finding& finding : findings) {
    // Blocks that race on one line leave each other's buffers alone.
    if (finding.kind == kRace && finding.places.size() > 1)
      racing.insert(finding.places.begin(), finding.places.end());
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return can_follow_a_race(finding.kind) &&
           std::ranges::any_of(finding.places, [&](const Place& place) { return racing.contains(place); });
  });
}

bool is_repeat(const Finding& first, const Finding& later) {
  if (first.kind != later.kind || first.severity != later.severity) return false;
  return first.kind == kDeadlock || (first.pipes && first.pipes == later.pipes);
}

std::string lines_of(const Finding& finding) {
  if (finding.places.size() == 1) return fmt::format("line {}", finding.places[0].line);
  return fmt::format("lines {} and {}", finding.places.front().line, finding.places.back().line);
}

void absorb(Finding& first, const std::vector<Finding>& repeats) {
  std::vector<std::string> named;
  for (const Finding& repeat : repeats) {
    first.count += repeat.count;
    if (named.size() == kMostRepeatsNamed) continue;
    if (first.kind == kDeadlock) {
      named.push_back(repeat.message);
    } else if (first.kind == kRace) {
      named.push_back(lines_of(repeat));
    }
  }
  if (named.empty()) return;
  if (named.size() < repeats.size())
    named.push_back(fmt::format("and {} more", repeats.size() - named.size()));
  first.message +=
      first.kind == kDeadlock ? "\n" + join(named, "\n") : "\nThe same race is at " + join(named, "; ") + ".";
}

std::vector<Finding> without_repeats(const std::vector<Finding>& findings) {
  std::vector<Finding> firsts;
  std::vector<std::vector<Finding>> repeats;
  for (const Finding& finding : findings) {
    const auto first =
        std::ranges::find_if(firsts, [&](const Finding& one) { return is_repeat(one, finding); });
    if (first != firsts.end()) {
      repeats[first - firsts.begin()].push_back(finding);
    } else {
      firsts.push_back(finding);
      repeats.emplace_back();
    }
  }
  for (size_t i = 0; i < firsts.size(); ++i) absorb(firsts[i], repeats[i]);
  return firsts;
}

// A set that nothing waits for is why two pipes race, or why a later wait finds nothing.
void explain_by_flags(std::vector<Finding>& findings) {
  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    const auto effect = std::ranges::find_if(kept, [&](const Finding& error) {
      return finding.kind == kFlag && finding.pipes && error.kind != kFlag && error.pipes == finding.pipes;
    });
    if (effect == kept.end()) {
      kept.push_back(std::move(finding));
    } else {
      effect->message += "\nThe likely cause: " + finding.message;
    }
  }
  findings = std::move(kept);
}

// A core that waits for another core is held up by that one's trouble.
void put_root_deadlock_first(std::vector<Finding>& findings) {
  const auto first = std::ranges::find(findings, kDeadlock, &Finding::kind);
  const auto root = std::find_if(first, findings.end(),
                                 [](const Finding& one) { return one.kind == kDeadlock && one.pipes; });
  if (root != findings.end()) std::rotate(first, root, root + 1);
}

}  // namespace

std::vector<Finding> causes_of(std::vector<Finding> findings) {
  drop_symptoms_of_races(findings);
  put_root_deadlock_first(findings);
  findings = without_repeats(findings);
  explain_by_flags(findings);
  // A race that shares no line with undefined values may still have let them through.
  std::ranges::stable_sort(findings, {}, [](const Finding& one) {
    return std::pair(one.severity != Severity::kError,
                     one.severity == Severity::kError && can_follow_a_race(one.kind));
  });
  return findings;
}

}  // namespace cubesim
