#include <filesystem>

#include "driver/launch/outputs.h"
#include "driver/progress/progress.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/baseline.h"
#include "driver/workloads/job.h"
#include "driver/workloads/judge.h"
#include "driver/workloads/workers.h"

namespace cubesim {
namespace {

void check_paths(const std::string& suite_path, const Suite& suite, const Options& options, bool updating) {
  InputFiles inputs(options);
  inputs.add({.path = suite_path, .description = "the suite"});
  inputs.add({.path = suite.baseline, .role = InputFile::Role::kBaseline, .description = "the baseline"});
  add_inputs(suite.rows, inputs);
  const OutputRequest files = output_request(options);
  inputs.add_possible_includes(files);
  OutputContext context;
  if (updating && !suite.baseline.empty()) context.baseline = suite.baseline;
  check_output_paths(files, inputs, context);
}

Baseline read_baseline(const Suite& suite, bool updating) {
  if (suite.baseline.empty()) {
    if (updating) fail("the suite names no baseline; add a line such as `baseline: baseline.json`");
    return {};
  }
  std::error_code ignored;
  if (!std::filesystem::exists(suite.baseline, ignored)) {
    if (updating) return {};
    fail("the baseline {} does not exist; create it with --update-baseline", suite.baseline);
  }
  Baseline baseline = Baseline::read(suite.baseline);
  for (const std::string& name : baseline.names()) {
    if (!suite.demands.contains(name))
      tell(fmt::format("{}: warning: the suite has no case '{}'; if that is meant, remove it here",
                       suite.baseline, name));
  }
  return baseline;
}

}  // namespace

pb::Sweep check_verb(const std::string& suite_path, const Options& options) {
  const WorkloadRequest request = workload_request(options);
  const bool updating = request.update_baseline;
  Suite suite = read_suite(read_text(suite_path), suite_path);
  for (const std::string& warning : suite.warnings) tell(warning);
  check_paths(suite_path, suite, options, updating);
  std::vector<Row>& rows = suite.rows;
  select_rows(rows, request);
  if (request.list) return names_only(rows);
  Baseline baseline = read_baseline(suite, updating);
  const Options shared = options_for_rows(options, rows.size());

  const auto judged = [&](const Row& row, const Report& run) {
    if (run.has_error()) return run;
    const Demands& demands = suite.demands.at(row.name);
    Report report = run;
    list_expected_values(report, merged(shared, row));
    judge_findings(report, demands.findings, simulation_request(merged(shared, row)).strict);
    for (const Budget& budget : demands.budgets) judge_budget(report, budget, row);
    if (!suite.baseline.empty() && !updating) baseline.judge(run, row, suite.tolerance, report);
    if (updating && is_ok(report)) baseline.record(run, row);
    return report;
  };
  const Purpose purpose = suite.baseline.empty() ? Purpose::kReport : Purpose::kBaseline;
  std::vector<Report> reports(rows.size());
  Progress progress("checking");
  double done = 0;
  run_on_workers(
      rows.size(), host_request(options).thread_count(),
      [&](size_t job) { return run_row(rows[job], shared, purpose); },
      [&](size_t job, const Report& run) {
        reports[job] = report_or_error("", [&] { return judged(rows[job], run); });
        reports[job].set_name(rows[job].name);
        progress.show(++done / static_cast<double>(rows.size()));
      });
  if (updating) {
    for (const Report& report : reports) {
      if (!is_ok(report))
        tell(fmt::format("'{}' does not pass, so its baseline is left as it was", report.name()));
    }
    baseline.write(suite.baseline);
  }
  pb::Sweep sweep = summarise(std::move(reports));
  write_views(sweep, suite_path, output_request(options), suite_html);
  return sweep;
}

}  // namespace cubesim
