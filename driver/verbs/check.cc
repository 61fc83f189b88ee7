#include <algorithm>
#include <filesystem>

#include "driver/launch/outputs.h"
#include "driver/progress/progress.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/suite.h"
#include "driver/workloads/workers.h"
#include "traces/json.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

const std::vector<std::string> kBaselineKeys = {"cycles", "traffic.gm_to_l1", "traffic.hbm_read",
                                                "traffic.l0c_to_gm"};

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

// A case that names findings passes when it gives exactly those kinds, whatever its values.
void judge_findings(Report& report, const std::vector<std::string>& wanted, bool strict) {
  if (wanted.empty()) return;
  Report rest;
  for (const pb::Finding& finding : report.findings()) {
    if (std::ranges::count(wanted, finding.kind()) == 0) *rest.add_findings() = finding;
  }
  settle_status(rest, strict);
  set_status(report, status_of(rest));
  for (const std::string& kind : wanted) {
    if (std::ranges::count(report.findings(), kind, &pb::Finding::kind) == 0)
      add_miss(report, "expected",
               fmt::format("a finding of kind '{}' was expected, and there is none", kind));
  }
}

void judge_budget(Report& report, const Budget& budget, const std::string& origin, const Row& row) {
  const auto value = number_at(report, budget.key);
  if (!value)
    fail(
        "{}: the report has no number '{}'; use a key such as cycles, traffic.gm_to_l1 or "
        "pipes.cube.busy_ratio",
        row.place, budget.key);
  if (budget.most && *value > *budget.most)
    add_miss(report, "budget",
             fmt::format("{} is {}, over the {} of {:.10g}", budget.key, *value, origin, *budget.most));
  if (budget.least && *value < *budget.least)
    add_miss(report, "budget",
             fmt::format("{} is {}, under the {} of {:.10g}", budget.key, *value, origin, *budget.least));
}

Json read_baseline(const Suite& suite, bool updating) {
  std::error_code ignored;
  if (suite.baseline.empty() && updating)
    fail("the suite names no baseline; add a line such as `baseline: baseline.json`");
  if (updating) require_writable(suite.baseline);
  if (suite.baseline.empty() || (updating && !std::filesystem::exists(suite.baseline, ignored)))
    return {{"version", kSuiteVersion}, {"cases", Json::object()}};
  if (!std::filesystem::exists(suite.baseline, ignored))
    fail("the baseline {} does not exist; create it with --update-baseline", suite.baseline);
  Json baseline = read_json(suite.baseline);
  const auto holds_numbers = [](const Json& entry) {
    return entry.is_object() && std::ranges::all_of(entry, &Json::is_number);
  };
  if (!baseline.is_object() || baseline["version"] != kSuiteVersion || !baseline["cases"].is_object() ||
      !std::ranges::all_of(baseline["cases"], holds_numbers)) {
    fail("{} is not a baseline of version {}; upgrade cubesim, or remove it and use --update-baseline",
         suite.baseline, kSuiteVersion);
  }
  return baseline;
}

void judge_baseline(Report& report, const Suite& suite, const Json& cases, const Row& row) {
  if (!cases.contains(row.name)) {
    add_miss(report, "budget", "the baseline has no such case; add it with --update-baseline");
    return;
  }
  for (const auto& entry : cases[row.name].items()) {
    judge_budget(report, {.key = entry.key(), .most = entry.value().get<double>() * (1 + suite.tolerance)},
                 "baseline's limit (--update-baseline accepts the change)", row);
  }
}

void update_baseline(Json& baseline, const std::vector<Report>& reports, const std::string& path) {
  for (const Report& report : reports) {
    if (!is_ok(report)) {
      tell(fmt::format("'{}' does not pass, so its baseline is left as it was", report.name()));
      continue;
    }
    for (const std::string& key : kBaselineKeys)
      baseline["cases"][report.name()][key] = static_cast<int64_t>(*number_at(report, key));
  }
  write_file(path, dump(baseline, 1) + "\n");
}

}  // namespace

pb::Sweep check_verb(const std::string& suite_path, const Options& options) {
  const OutputRequest files = output_request(options);
  check_output_paths(files);
  const WorkloadRequest request = workload_request(options);
  Suite suite = read_suite(read_text(suite_path), suite_path);
  std::vector<Row>& rows = suite.rows;
  select_rows(rows, request);
  if (request.list) return names_only(rows);
  const bool updating = request.update_baseline;
  Json baseline = read_baseline(suite, updating);
  const Options shared = options_for_rows(options, rows.size());

  std::vector<Report> reports(rows.size());
  Progress progress("checking");
  double done = 0;
  run_on_workers(
      rows.size(), host_request(options).thread_count(),
      [&](size_t job) { return run_row(rows[job], shared); },
      [&](size_t job, Report report) {
        const Row& row = rows[job];
        const Demands& demands = suite.demands.at(row.name);
        try {
          if (report.has_error()) fail("{}", report.error());
          judge_findings(report, demands.findings, simulation_request(merged(shared, row)).strict);
          for (const Budget& budget : demands.budgets) judge_budget(report, budget, "budget", row);
          if (!suite.baseline.empty() && !updating) judge_baseline(report, suite, baseline["cases"], row);
        } catch (const InputError& error) {
          report = error_report(error.what());
        }
        report.set_name(row.name);
        reports[job] = std::move(report);
        progress.show(++done / static_cast<double>(rows.size()));
      });
  if (updating) update_baseline(baseline, reports, suite.baseline);
  pb::Sweep sweep = summarise(std::move(reports));
  write_views(sweep, suite_path, files);
  return sweep;
}

}  // namespace cubesim
