#include "driver/cures/cures.h"

#include <algorithm>

#include "base/text.h"
#include "driver/cures/search.h"
#include "isa/program/steering.h"

namespace cubesim {
namespace {

const char* word_for(cures::Edit::Action action) {
  switch (action) {
    case cures::Edit::Action::kInsertBefore: return "insert_before";
    case cures::Edit::Action::kInsertAfter: return "insert_after";
    case cures::Edit::Action::kRemove: break;
  }
  return "remove";
}

bool is_about_order(const pb::Finding& finding) {
  return std::ranges::any_of(cures::kKindsAboutOrder,
                             [&](FindingKind kind) { return finding.kind() == name_of(kind); });
}

std::string outcome_of(const cures::Version& cured) {
  std::vector<std::string> kinds;
  for (const Finding& finding : cured.findings) {
    if (std::ranges::count(kinds, name_of(finding.kind)) == 0) kinds.emplace_back(name_of(finding.kind));
  }
  if (kinds.empty()) return "cubesim tried these edits, and with them this run has no finding.";
  return fmt::format(
      "cubesim tried these edits, and with them this run has only findings of other kinds: {}.", join(kinds));
}

}  // namespace

void add_cure(Report& report, const ProgramCall& call, ArgumentMemory& memory, const Setup& setup) {
  const auto first = std::ranges::find_if(*report.mutable_findings(), is_about_order);
  if (first == report.mutable_findings()->end()) return;
  if (const auto steering = find_steering(*call.program)) {
    first->set_trial("This advice is untried, because edits are tried without values, and " +
                     steering->text() + ".");
    return;
  }
  cures::Trials trials(call, memory, setup);
  const std::unique_ptr<cures::Version> cured = cures::search(*call.program, setup.chip, trials);
  if (!cured) {
    first->set_trial(
        trials.spent()
            ? "This advice is untried, as the run is too long to try edits on; a smaller one may do."
            : "This advice is untried: cubesim found no flags or barriers that cure the run.");
    return;
  }
  first->set_trial(outcome_of(*cured));
  for (const cures::Edit& edit : cured->draft.changes()) {
    pb::Edit& entry = *first->add_cure();
    entry.set_line(edit.line);
    entry.set_action(word_for(edit.action));
    entry.set_text(edit.text);
  }
}

}  // namespace cubesim
