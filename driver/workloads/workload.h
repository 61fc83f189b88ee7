// A list of things to run, from a CSV, TensileLite, HLO or StableHLO file, a model, a profile or a suite.
#pragma once

#include "driver/launch/input_files.h"
#include "driver/options/requests.h"
#include "runtime/problem/problem.h"
#include "traces/report.h"

namespace cubesim {

struct Row {
  std::string name;
  std::string place;                              // file:line
  Options options;                                // its own, which overlay the command line's
  std::function<Problem(const Chip&)> translate;  // if it is not a matmul or a program of those options
  std::string error;                              // found while reading; it spoils only this row
  int64_t count = 1;                              // how many times the totals count it
  std::string source;                             // who measured it
  std::optional<double> measured_us;
  std::map<std::string, double> measured_ratios;
  std::string layer;                         // its kind, in a model
  std::map<std::string, std::string> point;  // its value of each varied field
  std::vector<std::string> ignored_flags;    // of the command line's

  void add_to_point(const std::string& field, const std::string& value);
};

struct Workload {
  std::vector<Row> rows;
  std::vector<std::string> notes;  // told before anything runs
  pb::Summary summary;             // what the file itself adds to a sweep's

  // A note that the report keeps too.
  void warn(const std::string& place, const std::string& message);
};

Workload read_workload(const std::string& path, const WorkloadRequest& request);
Workload read_csv_workload(const std::string& text, const std::string& file, int64_t max_rows);
Workload read_model_workload(const std::string& text, const std::string& file,
                             const WorkloadRequest& request);
// Nothing if the text is not the vendor profiler's.
std::optional<Workload> read_profile_workload(const std::string& text, const std::string& file,
                                              const WorkloadRequest& request);

// Sets an option from a workload or a suite, whose files are named relative to it.
void set_from_file(Options& options, const OptionInfo& option, const std::string& value,
                   const std::string& file);
// Why a row of this kind, an operation's or some program's, has no use for the option; nothing if it has one.
std::optional<std::string> why_ignored(const Row& row, const OptionInfo& option);
// The chip that a program names; for a chain, also its launches' programs and its buffers' files.
void add_inputs_of_program(const std::string& path, InputFiles& inputs);
// The files that the rows name, and those of their programs.
void add_inputs(const std::vector<Row>& rows, InputFiles& inputs);
// Applies --filter, --limit and then --shard.
void select_rows(std::vector<Row>& rows, const WorkloadRequest& request);

}  // namespace cubesim
