// Whether a case of a suite did what was asked of it.
#pragma once

#include "driver/workloads/suite.h"
#include "traces/report.h"

namespace cubesim {

// Fails the case, with a finding that comes before the others.
void add_miss(Report& report, const std::string& kind, const std::string& message);

// Lists what was asked, met or not, so that a reader can see why the case passed.
pb::Demand& add_demand(Report& report, const std::string& kind, const std::string& name);
// The run has judged its values itself. `options` are the case's.
void list_expected_values(Report& report, const Options& options);
// Lists the bounds as a demand of this kind, and says whether `value` is within them.
bool check_bounds(Report& report, const std::string& kind, const Budget& bounds, double value);

// Whether a finding accounts for wrong values, as a race does and a flag left set does not.
bool has_spoilt_values(const Report& report);

// A case that names findings passes when it gives those kinds, and nothing else that would fail it.
void judge_findings(Report& report, const std::vector<std::string>& wanted, bool strict);

// Refuses a key that the report lacks.
double number_for(const Report& report, const std::string& key, const Row& row);
void judge_budget(Report& report, const Budget& budget, const Row& row);

}  // namespace cubesim
