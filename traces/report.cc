#include "traces/report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/invariant.h"
#include "base/text.h"
#include "traces/totals.h"

namespace cubesim {
namespace {

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

bool has_mismatch(const Report& report) {
  return report.has_verification() && !report.verification().passed();
}

std::string cure_in_one_line(const pb::Finding& finding) {
  constexpr int kMostEdits = 8;
  if (finding.cure().empty()) return "";
  if (finding.cure_size() > kMostEdits)
    return " Its cure has " + std::to_string(finding.cure_size()) + " edits, which `run` and --json list.";
  std::vector<std::string> edits;
  for (const pb::Edit& edit : finding.cure())
    edits.push_back(instruction_for(edit) + " `" + edit.text() + "`");
  return " Cure: " + join(edits, "; ");
}

void add_accuracy(const std::vector<Report>& rows, pb::Summary& summary) {
  std::vector<double> errors;
  std::vector<double> ratio_errors;
  for (const Report& row : rows) {
    for (const auto& [pipe, error] : row.ratio_errors()) ratio_errors.push_back(std::abs(error));
    if (!row.has_time_error()) continue;
    errors.push_back(std::abs(row.time_error()));
    const bool in_range = row.time_range_us_size() == 2 && row.measured_us() >= row.time_range_us(0) &&
                          row.measured_us() <= row.time_range_us(1);
    summary.set_rows_in_range(summary.rows_in_range() + (in_range ? 1 : 0));
    if (errors.back() < summary.worst_abs_error()) continue;
    summary.set_worst_abs_error(errors.back());
    summary.set_worst_row(row.name());
  }
  std::ranges::sort(ratio_errors);
  if (!ratio_errors.empty()) summary.set_mean_abs_ratio_error(mean(ratio_errors));
  if (errors.empty()) return;
  std::ranges::sort(errors);
  summary.set_measured_rows(std::ssize(errors));
  summary.set_mean_abs_error(mean(errors));
  summary.set_median_abs_error((errors[errors.size() / 2] + errors[(errors.size() - 1) / 2]) / 2);
}

}  // namespace

Status status_of(const Report& report) {
  if (report.status() == "ok") return Status::kOk;
  return report.status() == "failed" ? Status::kFailed : Status::kError;
}

void set_status(Report& report, Status status) {
  switch (status) {
    case Status::kOk: report.set_status("ok"); break;
    case Status::kFailed: report.set_status("failed"); break;
    case Status::kError: report.set_status("error"); break;
  }
}

bool is_error(const pb::Finding& finding) { return finding.severity() == "error"; }
void mark_as_error(pb::Finding& finding) { finding.set_severity("error"); }
void mark_as_warning(pb::Finding& finding) { finding.set_severity("warning"); }

Report error_report(const std::string& message) {
  Report report;
  report.set_version(kReportVersion);
  set_status(report, Status::kError);
  report.set_error(message);
  return report;
}

void settle_status(Report& report, bool strict) {
  const bool flawed = std::ranges::any_of(
      report.findings(), [&](const pb::Finding& finding) { return strict || is_error(finding); });
  set_status(report, flawed || has_mismatch(report) ? Status::kFailed : Status::kOk);
}

int exit_code(const Report& report) {
  switch (status_of(report)) {
    case Status::kOk: return 0;
    case Status::kFailed: return 1;
    case Status::kError: return 2;
  }
  broken_invariant("every status has an exit code");
}

int exit_code(const pb::Sweep& sweep) {
  int worst = 0;
  for (const Report& row : sweep.rows()) worst = std::max(worst, exit_code(row));
  return worst;
}

std::string place_of(const pb::Finding& finding, const Report& report) {
  if (!finding.places().empty())
    return finding.places(0).file() + ":" + std::to_string(finding.places(0).line());
  const std::string& file = finding.has_program() ? finding.program() : report.program();
  return finding.lines().empty() ? file : file + ":" + std::to_string(finding.lines(0));
}

std::string instruction_for(const pb::Edit& edit) {
  const std::string line = "line " + std::to_string(edit.line());
  if (edit.action() == "remove") return "remove " + line;
  return (edit.action() == "insert_before" ? "before " : "after ") + line + ", add";
}

std::string failure_of(const Report& report) {
  if (report.has_error()) return report.error();
  if (report.findings().empty() || (has_mismatch(report) && !is_error(report.findings(0)))) {
    const pb::Verification& check = report.verification();
    return check.has_inconclusive() ? "inconclusive: " + check.inconclusive() : check.first_mismatch();
  }
  std::string message = report.findings(0).kind() + ": " + report.findings(0).message();
  if (const pb::Finding& cause = report.findings(0); cause.has_program())
    message = place_of(cause, report) + ": " + message;
  message += cure_in_one_line(report.findings(0));
  std::ranges::replace(message, '\n', ' ');
  return message;
}

std::string values_word(const Report& report) {
  if (!report.has_verification()) return "not compared";
  if (report.verification().passed()) return "match";
  return report.verification().mismatches() > 0 ? "wrong" : "inconclusive";
}

std::string awaited(const pb::PipeReport::Wait& wait) {
  if (!wait.has_on_core()) return wait.for_pipe();
  return (wait.on_core() == "cube" ? "the cube core's " : "a vector core's ") + wait.for_pipe();
}

double busy_ratio(const Report& report, const std::string& pipe) {
  return report.pipes().contains(pipe) ? report.pipes().at(pipe).busy_ratio() : 0;
}

double profiler_ratio(const Report& report, const std::string& pipe) {
  return report.pipes().contains(pipe) ? report.pipes().at(pipe).profiler_ratio() : 0;
}

int64_t count_in(const google::protobuf::Map<std::string, int64_t>& counts, const std::string& key) {
  return counts.contains(key) ? counts.at(key) : 0;
}

pb::Sweep summarise(std::vector<Report> rows) {
  pb::Sweep sweep;
  sweep.set_version(kReportVersion);
  pb::Summary& summary = *sweep.mutable_summary();
  add_accuracy(rows, summary);
  summary.set_compared(std::ranges::count_if(rows, &Report::has_verification));
  std::map<Status, int64_t> by_status;
  Totals totals;
  for (Report& row : rows) {
    ++by_status[status_of(row)];
    totals.add(row);
    *sweep.add_rows() = std::move(row);
  }
  totals.write_to(summary);
  summary.set_rows(std::ssize(rows));
  summary.set_ok(by_status[Status::kOk]);
  summary.set_failed(by_status[Status::kFailed]);
  summary.set_errors(by_status[Status::kError]);
  return sweep;
}

}  // namespace cubesim
