#include <algorithm>

#include "base/text.h"
#include "driver/launch/outputs.h"
#include "driver/progress/progress.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/journal.h"
#include "driver/workloads/workers.h"

namespace cubesim {
namespace {

void cross_with_chip_values(std::vector<Row>& rows, const WorkloadRequest& request) {
  for (const auto& [field, list] : request.vary) {
    const std::vector<std::string> values = split(list, ",");
    if (std::ssize(rows) * std::ssize(values) > request.max_rows)
      fail("--vary {} makes more rows than the limit of {}; vary less, or raise --max-rows", field,
           request.max_rows);
    std::vector<Options> changes(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (field == "chip") {
        changes[i].set("chip", values[i]);
      } else {
        changes[i].set("set", fmt::format("{}={}", field, values[i]));
      }
      located("--vary", [&] { chip_file(chip_request(changes[i])); });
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

// A bad flag is one mistake, not one for each row. But --cores may suit only the chips that the rows name.
void check_shared_options(const Options& shared, const std::vector<Row>& rows) {
  const auto names_a_chip = [](const Row& row) { return row.options.has("chip") || row.options.has("set"); };
  if (shared.has("cores") && std::ranges::any_of(rows, names_a_chip)) return;
  const Setup trial(simulation_request(shared));
}

}  // namespace

pb::Sweep names_only(const std::vector<Row>& rows) {
  pb::Sweep sweep;
  for (const Row& row : rows) sweep.add_rows()->set_name(row.name);
  return sweep;
}

pb::Sweep sweep_verb(const std::string& workload_path, const Options& options) {
  const OutputRequest files = output_request(options);
  const WorkloadRequest request = workload_request(options);
  Workload workload = read_workload(workload_path, request);
  std::vector<Row>& rows = workload.rows;
  for (const std::string& note : workload.notes) tell(note);
  cross_with_chip_values(rows, request);
  InputFiles inputs(options);
  inputs.add({.path = workload_path, .description = "the workload"});
  add_inputs(rows, inputs);
  select_rows(rows, request);
  check_output_paths(files, inputs, {.journal = Journal::path_for(files, rows.size())});
  if (request.list) return names_only(rows);
  const Options shared = options_for_rows(options, rows.size());
  check_shared_options(shared, rows);

  Journal journal(workload_path, rows, options, inputs);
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
      left.size(), host_request(options).thread_count(),
      [&](size_t job) { return run_row(rows[left[job]], shared); },
      [&](size_t job, Report report) {
        report.set_name(rows[left[job]].name);
        journal.add(left[job], report);
        ++done;
        progress.show(static_cast<double>(done) / static_cast<double>(rows.size()),
                      fmt::format("({} of {} rows)", done, rows.size()));
        reports[left[job]] = std::move(report);
      });
  pb::Sweep sweep = summarise(std::move(reports));
  const auto has_several_values = [](const Assignment& varied) {
    return varied.value.find(',') != std::string::npos;
  };
  if (std::ranges::any_of(request.vary, has_several_values))
    sweep.mutable_summary()->set_over_alternatives(true);
  write_views(sweep, workload_path, files);
  journal.remove();
  return sweep;
}

}  // namespace cubesim
