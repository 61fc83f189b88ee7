#include "driver/launch/report_findings.h"

#include "sim/checks/causes.h"

namespace cubesim {
namespace {

void add_finding(Report& report, const Finding& finding) {
  pb::Finding& entry = *report.add_findings();
  entry.set_kind(std::string(name_of(finding.kind)));
  if (finding.severity == Severity::kError) {
    mark_as_error(entry);
  } else {
    mark_as_warning(entry);
  }
  for (const Place& place : finding.places) {
    if (place == finding.root) entry.set_root_place(entry.places_size());
    entry.add_lines(place.line);
    pb::Place& listed = *entry.add_places();
    listed.set_file(place.file);
    listed.set_line(place.line);
  }
  entry.set_message(finding.message);
  entry.set_count(finding.count);
}

}  // namespace

void add_findings(Report& report, const Outcome& outcome) {
  std::set<FindingKind> unlisted = outcome.kinds_let_pass;
  for (const Finding& finding : outcome.findings) unlisted.insert(finding.kind);
  for (const Finding& finding : causes_of(outcome.findings)) {
    add_finding(report, finding);
    unlisted.erase(finding.kind);
  }
  for (const FindingKind kind : unlisted) report.add_unlisted_kinds(std::string(name_of(kind)));
}

void add_idle_warning(Report& report, const Program& program) {
  // An error says why nothing ran.
  if (std::ranges::any_of(report.findings(), is_error)) return;
  std::vector<Place> work;
  bool has_flags = false;
  const auto note = [&](const Instruction& instruction, int line) {
    has_flags |= instruction.def->sync != Sync::kNone;
    if (instruction.def->sync == Sync::kNone && work.empty()) work.push_back({program.file, line});
  };
  for (const Kernel& kernel : program.kernels) {
    for_each_instruction(kernel.cube, note);
    for_each_instruction(kernel.vector, note);
  }
  // A program of flags alone has done all that it says.
  if (work.empty() && has_flags) return;
  add_finding(
      report,
      {.kind = FindingKind::kIdle,
       .severity = Severity::kWarning,
       .places = work,
       .message = work.empty()
                      ? "The program has no instruction, so this run shows nothing."
                      : "No instruction moved or computed anything, so this run shows nothing about the "
                        "kernel. Check the scalar arguments, the loop bounds and the number of blocks."});
}

}  // namespace cubesim
