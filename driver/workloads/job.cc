#include "driver/workloads/job.h"

#include <algorithm>

#include "base/digest.h"
#include "base/invariant.h"
#include "driver/launch/outputs.h"
#include "driver/runs/runs.h"

namespace cubesim {
namespace {

pb::Fingerprint fingerprint_of(const Finished& finished, const ChipFile& chip) {
  pb::Fingerprint fingerprint;
  fingerprint.set_timing_model(kTimingModel);
  fingerprint.set_chip(chip.digest());
  for (const auto& [name, tensor] : finished.outputs) {
    (*fingerprint.mutable_outputs())[name] =
        digest_of({reinterpret_cast<const char*>(tensor->data()), tensor->bytes().size()});
  }
  return fingerprint;
}

Finished simulate_job(const RowJob& job) {
  Finished finished;
  if (job.run) {
    finished =
        run_file(*job.run->program, job.simulation, *job.run, job.views, {}, CxxOutput::kToStandardError);
  } else {
    const Setup setup(job.simulation);
    finished = run_operation(job.operation(setup), setup, job.lowering, job.views);
  }
  if (job.purpose == Purpose::kBaseline)
    *finished.report.mutable_fingerprint() =
        fingerprint_of(finished, chip_file(job.simulation.chip, finished.named_chip));
  return finished;
}

// These two would be most of a long sweep's report.
void drop_detail(Report& report) {
  report.clear_per_core();
  report.clear_lines();
  for (Report& launch : *report.mutable_launches()) drop_detail(launch);
}

void compare_with_measured(const Row& row, Report& report) {
  if (row.measured_us) {
    report.set_measured_us(*row.measured_us);
    report.set_time_error(report.time_us() / *row.measured_us - 1);
  }
  for (const auto& [pipe, ratio] : row.measured_ratios)
    (*report.mutable_ratio_errors())[pipe] = profiler_ratio(report, pipe) - ratio;
}

}  // namespace

Options options_for_rows(const Options& options, size_t rows) {
  Options shared = options;
  for (const char* flag : {"json", "html", "csv", "junit"}) shared.erase(flag);
  for (const char* flag : {"out", "emit", "trace", "msprof"}) {
    if (rows != 1 && options.has(flag))
      fail("--{} is for a single run, and there are {} rows; pick one with --filter or --limit 1", flag,
           rows);
  }
  const size_t threads_each = host_request(options).thread_count() / std::max<size_t>(rows, 1);
  shared.set("threads", std::to_string(std::max<size_t>(threads_each, 1)));
  return shared;
}

Options merged(const Options& shared, const Row& row) {
  Options options = shared;
  // A row's way of giving its operands replaces the command line's.
  if (row.options.has("a")) {
    for (const char* flag : {"m", "n", "k", "batch"}) options.erase(flag);
  }
  if (row.options.has("m")) {
    for (const char* flag : {"a", "b"}) options.erase(flag);
  }
  if (row.options.has("dtype")) {
    for (const char* flag : {"a-dtype", "b-dtype"}) options.erase(flag);
  }
  for (const std::string& flag : row.ignored_flags) options.erase(flag);
  options.overlay(row.options);
  return options;
}

RowJob job_of(const Row& row, const Options& shared) {
  if (!row.error.empty()) fail("{}", row.error);
  const Options options = merged(shared, row);
  RowJob job{.simulation = simulation_request(options), .views = view_request(options)};
  if (options.has("program")) {
    job.run = run_request(options);
    return job;
  }
  if (row.translate) {
    job.operation = [translate = row.translate, operands = operand_request(options)](const Setup& setup) {
      return bind_operands(translate(setup.chip), operands, setup);
    };
  } else {
    job.operation = [request = matmul_request(options)](const Setup& setup) {
      return matmul_operation(request, setup);
    };
  }
  job.lowering = lowering_request(options);
  return job;
}

Report run_job(const Row& row, const RowJob& job) {
  Finished finished = simulate_job(job);
  write_views(finished, job.views.files);
  Report report = std::move(finished.report);
  report.set_name(row.name);
  drop_detail(report);
  compare_with_measured(row, report);
  return report;
}

Report report_or_error(const std::string& prefix, const std::function<Report()>& work) {
  try {
    return work();
  } catch (const InputError& error) {
    return error_report(prefix + error.what());
  } catch (const std::bad_alloc&) {
    return error_report(prefix + "the host ran out of memory; use --timing-only or fewer --threads");
  }
}

Report run_row(const Row& row, const Options& shared, Purpose purpose) {
  const std::string prefix = row.place + ": ";
  Report report;
  try {
    report = report_or_error(prefix, [&] {
      RowJob job = job_of(row, shared);
      job.purpose = purpose;
      return run_job(row, job);
    });
  } catch (const BrokenInvariant& bug) {
    report = error_report(prefix + bug.what());
  }
  report.set_name(row.name);
  report.set_count(row.count);
  return report;
}

Report report_for(const Row& row, Report report, const Row& simulated) {
  report.set_name(row.name);
  report.set_count(row.count);
  if (!row.layer.empty()) report.set_layer(row.layer);
  for (const auto& [field, value] : row.point) (*report.mutable_point())[field] = value;
  report.clear_measured_us();
  report.clear_time_error();
  report.clear_ratio_errors();
  if (!report.has_error()) {
    compare_with_measured(row, report);
  } else if (report.error().starts_with(simulated.place)) {
    report.mutable_error()->replace(0, simulated.place.size(), row.place);
  }
  return report;
}

}  // namespace cubesim
