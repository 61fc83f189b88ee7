#include "traces/report.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cubesim {
namespace {

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

void add_accuracy(const std::vector<Report>& rows, pb::Summary& summary) {
  std::vector<double> errors;
  std::vector<double> ratio_errors;
  for (const Report& row : rows) {
    for (const auto& [pipe, error] : row.ratio_errors()) ratio_errors.push_back(std::abs(error));
    if (!row.has_time_error()) continue;
    errors.push_back(std::abs(row.time_error()));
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

Report error_report(const std::string& message) {
  Report report;
  report.set_version(kReportVersion);
  report.set_status("error");
  report.set_error(message);
  return report;
}

void settle_status(Report& report, bool strict) {
  const bool flawed = std::ranges::any_of(
      report.findings(), [&](const pb::Finding& finding) { return strict || finding.severity() == "error"; });
  report.set_status(flawed || (report.has_verification() && !report.verification().passed()) ? "failed"
                                                                                             : "ok");
}

int exit_code(const Report& report) {
  if (report.status() == "ok") return 0;
  return report.status() == "failed" ? 1 : 2;
}

int exit_code(const pb::Sweep& sweep) {
  int worst = 0;
  for (const Report& row : sweep.rows()) worst = std::max(worst, exit_code(row));
  return worst;
}

std::string failure_of(const Report& report) {
  if (report.has_error()) return report.error();
  const bool mismatch = report.has_verification() && !report.verification().passed();
  if (report.findings().empty() || (mismatch && report.findings(0).severity() != "error"))
    return report.verification().first_mismatch();
  std::string message = report.findings(0).kind() + ": " + report.findings(0).message();
  std::ranges::replace(message, '\n', ' ');
  return message;
}

double busy_ratio(const Report& report, const std::string& pipe) {
  return report.pipes().contains(pipe) ? report.pipes().at(pipe).busy_ratio() : 0;
}

int64_t count_in(const google::protobuf::Map<std::string, int64_t>& counts, const std::string& key) {
  return counts.contains(key) ? counts.at(key) : 0;
}

pb::Sweep summarise(std::vector<Report> rows) {
  pb::Sweep sweep;
  sweep.set_version(kReportVersion);
  pb::Summary& summary = *sweep.mutable_summary();
  add_accuracy(rows, summary);
  std::array<int64_t, 3> by_exit_code{};
  for (Report& row : rows) {
    ++by_exit_code[exit_code(row)];
    summary.set_cycles(summary.cycles() + row.cycles());
    summary.set_time_us(summary.time_us() + row.time_us());
    summary.set_flops(summary.flops() + row.flops());
    for (const auto& [path, bytes] : row.traffic()) (*summary.mutable_traffic())[path] += bytes;
    *sweep.add_rows() = std::move(row);
  }
  summary.set_rows(std::ssize(rows));
  summary.set_ok(by_exit_code[0]);
  summary.set_failed(by_exit_code[1]);
  summary.set_errors(by_exit_code[2]);
  summary.set_tflops(summary.time_us() > 0 ? static_cast<double>(summary.flops()) / summary.time_us() / 1e6
                                           : 0);
  return sweep;
}

}  // namespace cubesim
