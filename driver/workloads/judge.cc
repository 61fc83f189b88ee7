#include "driver/workloads/judge.h"

#include <algorithm>

#include "base/text.h"
#include "isa/op/finding_kind.h"
#include "traces/views/views.h"

namespace cubesim {

void add_miss(Report& report, const std::string& kind, const std::string& message) {
  pb::Finding& finding = *report.add_findings();
  finding.set_kind(kind);
  mark_as_error(finding);
  finding.set_message(message);
  finding.set_count(1);
  set_status(report, Status::kFailed);
  // First, as it is why the case failed.
  std::rotate(report.mutable_findings()->begin(), report.mutable_findings()->end() - 1,
              report.mutable_findings()->end());
}

pb::Demand& add_demand(Report& report, const std::string& kind, const std::string& name) {
  pb::Demand& demand = *report.add_demands();
  demand.set_kind(kind);
  demand.set_name(name);
  return demand;
}

void list_expected_values(Report& report, const Options& options) {
  const bool stated = options.has("program") && options.has("expect");
  if (!stated && !report.has_verification()) return;
  pb::Demand& demand =
      add_demand(report, "values", stated ? join(options.values().at("expect"), "; ") : "the reference");
  if (report.has_verification()) demand.set_met(report.verification().passed());
}

bool check_bounds(Report& report, const std::string& kind, const Budget& bounds, double value) {
  pb::Demand& demand = add_demand(report, kind, bounds.key);
  demand.set_value(value);
  if (bounds.least) demand.set_min(*bounds.least);
  if (bounds.most) demand.set_max(*bounds.most);
  demand.set_met(value >= bounds.least.value_or(value) && value <= bounds.most.value_or(value));
  return demand.met();
}

bool has_spoilt_values(const Report& report) {
  return std::ranges::any_of(report.findings(), [](const pb::Finding& finding) {
    for (const FindingKind kind : {FindingKind::kOverlap, FindingKind::kPitch, FindingKind::kUnwritten}) {
      if (finding.kind() == name_of(kind)) return true;
    }
    return is_error(finding);
  });
}

void judge_findings(Report& report, const std::vector<std::string>& wanted, bool strict) {
  if (wanted.empty()) return;
  Report foreseen;
  Report rest;
  for (const pb::Finding& finding : report.findings()) {
    Report& part = std::ranges::count(wanted, finding.kind()) > 0 ? foreseen : rest;
    *part.add_findings() = finding;
  }
  if (report.has_verification() && !report.verification().passed()) {
    if (has_spoilt_values(foreseen)) {
      report.add_notes(
          "the values do not pass, which is excused, as a finding that the case expects spoils them");
    } else {
      *rest.mutable_verification() = report.verification();
    }
  }
  settle_status(rest, strict);
  set_status(report, status_of(rest));
  // The first finding is given as the cause of a failure.
  const auto is_a_surprise = [&](const pb::Finding& finding) {
    return std::ranges::count(wanted, finding.kind()) == 0;
  };
  std::stable_partition(report.mutable_findings()->begin(), report.mutable_findings()->end(), is_a_surprise);
  for (const std::string& kind : wanted) {
    const bool listed = std::ranges::count(foreseen.findings(), kind, &pb::Finding::kind) > 0;
    const bool unlisted = std::ranges::count(report.unlisted_kinds(), kind) > 0;
    add_demand(report, "finding", kind).set_met(listed || unlisted);
    if (listed) continue;
    if (unlisted) {
      report.add_notes(
          fmt::format("the expected '{0}' is not listed, as it is harmless or follows from another finding; "
                      "take '{0}' out of `findings`",
                      kind));
    } else {
      add_miss(report, "expected",
               fmt::format("a finding of kind '{}' was expected, and there is none", kind));
    }
  }
}

double number_for(const Report& report, const std::string& key, const Row& row) {
  if (const auto value = number_at(report, key)) return *value;
  fail(
      "{}: the report has no number '{}'; use a key such as cycles, traffic.gm_to_l1 or "
      "pipes.cube.busy_ratio",
      row.place, key);
}

void judge_budget(Report& report, const Budget& budget, const Row& row) {
  const double value = number_for(report, budget.key, row);
  if (check_bounds(report, "budget", budget, value)) return;
  if (budget.most && value > *budget.most)
    add_miss(report, "budget",
             fmt::format("{} is {}, over the budget of {:.10g}", budget.key, value, *budget.most));
  if (budget.least && value < *budget.least)
    add_miss(report, "budget",
             fmt::format("{} is {}, under the budget of {:.10g}", budget.key, value, *budget.least));
}

}  // namespace cubesim
