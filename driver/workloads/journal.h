// Keeps each row of a sweep on disk as it ends, so that an interrupted sweep can go on where it stopped.
#pragma once

#include <fstream>

#include "driver/workloads/workload.h"
#include "traces/report.h"

namespace cubesim {

class Journal {
 public:
  // Beside the sweep's first output file. With none, or with one row, nothing is kept.
  static std::optional<std::string> path_for(const OutputRequest& files, size_t rows);

  // What an earlier journal holds counts only if the workload, the options, every other input and cubesim
  // itself are unchanged.
  Journal(const std::string& workload_path, const std::vector<Row>& rows, const Options& options,
          const InputFiles& inputs);

  std::map<size_t, Report> finished;
  void add(size_t row, const Report& report);
  // Once the outputs are written.
  void remove() const;

 private:
  std::string path_;
  uint64_t fingerprint_ = 0;
  std::ofstream file_;
};

}  // namespace cubesim
