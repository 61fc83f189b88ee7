#include "base/text.h"
#include "driver/progress.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/journal.h"
#include "driver/workloads/workers.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

void cross_with_chip_values(std::vector<Row>& rows, const Options& options) {
  const int64_t max_rows = options.integer("max-rows", 1, INT64_MAX).value_or(kDefaultMaxRows);
  for (const auto& [field, list] : options.pairs("vary")) {
    const std::vector<std::string> values = split(list, ",");
    if (std::ssize(rows) * std::ssize(values) > max_rows)
      fail("--vary {} makes more rows than the limit of {}; vary less, or raise --max-rows", field, max_rows);
    std::vector<Options> changes(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      field == "chip" ? changes[i].set("chip", values[i])
                      : changes[i].set("set", fmt::format("{}={}", field, values[i]));
      located("--vary", [&] { chip_file(changes[i]); });
    }
    std::vector<Row> crossed;
    for (const Row& row : rows) {
      for (size_t i = 0; i < values.size(); ++i) {
        crossed.push_back(row);
        crossed.back().name += fmt::format(" {}={}", field, values[i]);
        crossed.back().options.overlay(changes[i]);
      }
    }
    rows = std::move(crossed);
  }
}

}  // namespace

void write_views(const pb::Sweep& sweep, const std::string& title, const Options& options) {
  if (options.has("csv")) write_file(*options.text("csv"), sweep_csv(sweep));
  if (options.has("html")) write_file(*options.text("html"), sweep_html(sweep, title));
  if (options.has("junit")) write_file(*options.text("junit"), junit_xml(sweep, title));
  if (options.has("json")) write_file(*options.text("json"), to_json(sweep));
}

pb::Sweep names_only(const std::vector<Row>& rows) {
  pb::Sweep sweep;
  for (const Row& row : rows) sweep.add_rows()->set_name(row.name);
  return sweep;
}

pb::Sweep sweep_verb(const std::string& workload_path, const Options& options) {
  check_output_paths(options);
  Workload workload = read_workload(workload_path, options);
  std::vector<Row>& rows = workload.rows;
  for (const std::string& note : workload.notes) tell(note);
  cross_with_chip_values(rows, options);
  select_rows(rows, options);
  if (options.on("list")) return names_only(rows);
  const Options shared = options_for_rows(options, rows.size());
  // A bad flag is one mistake, not one for each row.
  if (std::ranges::none_of(
          rows, [](const Row& row) { return row.options.has("chip") || row.options.has("set"); }) ||
      !options.has("cores"))
    const Setup trial(shared);

  Journal journal(workload_path, rows, options);
  std::vector<Report> reports(rows.size());
  std::vector<size_t> left;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (journal.finished.contains(i)) {
      reports[i] = std::move(journal.finished[i]);
    } else {
      left.push_back(i);
    }
  }
  if (left.size() < rows.size())
    tell(fmt::format("resuming an interrupted sweep: {} of {} rows are already done",
                     rows.size() - left.size(), rows.size()));
  Progress progress("sweeping");
  size_t done = rows.size() - left.size();
  run_on_workers(
      left.size(), thread_count(options), [&](size_t job) { return run_row(rows[left[job]], shared); },
      [&](size_t job, Report report) {
        report.set_name(rows[left[job]].name);
        journal.add(left[job], report);
        ++done;
        progress.show(static_cast<double>(done) / static_cast<double>(rows.size()),
                      fmt::format("({} of {} rows)", done, rows.size()));
        reports[left[job]] = std::move(report);
      });
  pb::Sweep sweep = summarise(std::move(reports));
  write_views(sweep, workload_path, options);
  journal.remove();
  return sweep;
}

}  // namespace cubesim
