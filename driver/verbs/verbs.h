// The users' verbs. The command line, the C++ API and Python all come through here. Each verb is a door: it
// turns its options into typed requests, and passes only those on.
#pragma once

#include "driver/launch/profiler.h"

namespace cubesim {

Finished matmul_verb(const Options& options);
enum class Outputs : uint8_t { kReturned, kOnlySaved };
Finished run_verb(const std::string& program_path, const Options& options,
                  Outputs outputs = Outputs::kReturned);

struct Trial {
  Schedule schedule;
  Report report;
};

struct Tuned {
  std::vector<Trial> best;  // fastest first
  Trial standard;           // the default schedule
  size_t tried = 0;
};
Tuned tune_verb(const Options& options);
std::string tune_text(const Tuned& tuned);
std::string tune_json(const Tuned& tuned);

// Each report is named by the flags that reproduce it.
struct TunedProgram {
  std::string program;
  std::vector<Report> best;  // fastest first
  std::vector<Report> discarded;
  size_t sound = 0, untried = 0;
};
TunedProgram tune_program_verb(const std::string& program_path, const Options& options);
std::string tune_text(const TunedProgram& tuned);
std::string tune_json(const TunedProgram& tuned);

// With --list, the rows have only their names.
pb::Sweep sweep_verb(const std::string& workload_path, const Options& options);
pb::Sweep check_verb(const std::string& suite_path, const Options& options);

// Returns the text, and writes --html.
std::string diff_verb(const std::string& before_path, const std::string& after_path, const Options& options);

struct Calibration {
  std::string chip_text, summary;
  pb::Sweep fitted;
};
Calibration calibrate_verb(const std::vector<std::string>& workload_paths, const Options& options);

struct Row;
pb::Sweep names_only(const std::vector<Row>& rows);
}  // namespace cubesim
