// What a suite's cases did when they were last accepted; docs/validation.md has the format.
#pragma once

#include "driver/workloads/workload.h"
#include "traces/report.h"

namespace cubesim {

inline constexpr int kBaselineVersion = 2;

class Baseline {
 public:
  Baseline() = default;
  // Of this version or an earlier one.
  static Baseline read(const std::string& path);
  void write(const std::string& path) const;

  // These take a report with a fingerprint, as the run left it.
  void record(const Report& run, const Row& row);
  // Adds to `verdict` whatever sets the run apart from its record. Costs may grow by `tolerance`.
  void judge(const Report& run, const Row& row, double tolerance, Report& verdict) const;

  std::vector<std::string> names() const;

  struct Record {
    // Version 1 has only costs.
    std::optional<int> timing_model;
    std::string chip;
    std::map<std::string, double> costs;  // by the report's keys
    std::map<std::string, int64_t> work;
    std::map<std::string, std::string> outputs;
  };

 private:
  std::map<std::string, Record> cases_;
};

}  // namespace cubesim
