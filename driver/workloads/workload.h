// A list of things to run, from a CSV, TensileLite, HLO or StableHLO file, or from a suite.
#pragma once

#include "driver/profiler.h"
#include "runtime/problem/problem.h"

namespace cubesim {

inline constexpr int64_t kDefaultMaxRows = 100'000;

struct Row {
  std::string name;
  std::string place;                              // file:line
  Options options;                                // its own, which overlay the command line's
  std::function<Problem(const Chip&)> translate;  // if it is not a matmul or a program of those options
  std::string error;                              // found while reading; it spoils only this row
  std::optional<double> measured_us;
  std::map<std::string, double> measured_ratios;
};

struct Workload {
  std::vector<Row> rows;
  std::vector<std::string> notes;
};

Workload read_workload(const std::string& path, const Options& options);
Workload read_csv_workload(const std::string& text, const std::string& file, int64_t max_rows);

// Sets an option from a workload or a suite, whose files are named relative to it.
void set_from_file(Options& options, const OptionInfo& option, const std::string& value,
                   const std::string& file);
// Applies --filter, --shard and --limit.
void select_rows(std::vector<Row>& rows, const Options& options);

// The command line's options as they apply to each of several rows.
Options options_for_rows(const Options& options, size_t rows);
Options merged(const Options& shared, const Row& row);
// Never throws for the row's own input: that becomes a report with the status "error".
Report run_row(const Row& row, const Options& shared);

}  // namespace cubesim
