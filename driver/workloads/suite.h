// A YAML suite for `cubesim check`; docs/validation.md has the format.
#pragma once

#include "driver/workloads/workload.h"

namespace cubesim {

inline constexpr int kSuiteVersion = 1;

struct Budget {
  std::string key;  // of the JSON report
  std::optional<double> least, most;
};

struct Demands {
  std::vector<Budget> budgets;
  std::vector<std::string> findings;  // kinds that the case is meant to give
};

struct Suite {
  std::vector<Row> rows;
  std::map<std::string, Demands> demands;  // by case
  std::string baseline;
  double tolerance = 0.02;
  std::vector<std::string> warnings;
};

Suite read_suite(const std::string& text, const std::string& file);

}  // namespace cubesim
