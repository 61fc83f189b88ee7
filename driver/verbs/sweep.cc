#include <algorithm>

#include "driver/calibration/roofline.h"
#include "driver/launch/outputs.h"
#include "driver/progress/progress.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/journal.h"
#include "driver/workloads/sweep_rows.h"
#include "driver/workloads/workers.h"

namespace cubesim {
namespace {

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
  Workload workload = read_sweep(workload_path, request);
  std::vector<Row>& rows = workload.rows;
  for (const std::string& note : workload.notes) tell(note);
  InputFiles inputs(options);
  inputs.add({.path = workload_path, .description = "the workload"});
  add_inputs(rows, inputs);
  inputs.add_possible_includes(files);
  select_rows(rows, request);
  check_output_paths(files, inputs, {.journal = Journal::path_for(files, rows.size())});
  if (request.list) return names_only(rows);
  const Options shared = options_for_rows(options, rows.size());
  check_shared_options(shared, rows);

  Journal journal(workload_path, rows, options, inputs);
  std::map<size_t, Report> reports = std::move(journal.finished);
  std::vector<size_t> left = rows_to_simulate(rows);
  const size_t wanted = left.size();
  std::erase_if(left, [&](size_t row) { return reports.contains(row); });
  size_t done = wanted - left.size();
  if (done > 0)
    tell(fmt::format("resuming an interrupted sweep: {} of {} rows are already done", done, wanted));
  const int processes = host_request(options).thread_count();
  {
    Progress progress("sweeping");
    run_on_workers(
        left.size(), processes, [&](size_t job) { return run_row(rows[left[job]], shared); },
        [&](size_t job, Report report) {
          journal.add(left[job], report);
          ++done;
          progress.show(static_cast<double>(done) / static_cast<double>(wanted),
                        fmt::format("({} of {} rows)", done, wanted));
          reports[left[job]] = std::move(report);
        });
  }
  pb::Sweep sweep = finish_sweep(workload, std::move(reports), shared, processes);
  add_roofline_error(sweep);
  write_views(sweep, workload_path, files);
  journal.remove();
  return sweep;
}

}  // namespace cubesim
