// Running one row: its options are laid over the command line's, and then become typed requests.
#pragma once

#include "driver/operations/operation.h"
#include "driver/workloads/workload.h"

namespace cubesim {

// The command line's options as they apply to each of several rows.
Options options_for_rows(const Options& options, size_t rows);
Options merged(const Options& shared, const Row& row);

enum class Purpose : uint8_t {
  kReport,
  kBaseline,  // the report also gets a fingerprint, which takes a pass over the outputs
};

struct RowJob {
  SimulationRequest simulation;
  ViewRequest views;
  // Either a program,
  std::optional<RunRequest> run;
  // or an operation, which may depend on the chip.
  std::function<Operation(const Setup&)> operation;
  LoweringRequest lowering;
  Purpose purpose = Purpose::kReport;
};
RowJob job_of(const Row& row, const Options& shared);
// The report has the row's name, and its errors against what the row measured.
Report run_job(const Row& row, const RowJob& job);

// Bad input and a lack of memory become a report with the status "error", whose message starts with `prefix`.
Report report_or_error(const std::string& prefix, const std::function<Report()>& work);
// One row of many, which spoils no other: even a bug of ours becomes its error.
Report run_row(const Row& row, const Options& shared, Purpose purpose = Purpose::kReport);
// The report of `simulated`, as that of a row that runs the same thing.
Report report_for(const Row& row, Report report, const Row& simulated);

}  // namespace cubesim
