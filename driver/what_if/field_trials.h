// Times kept launches on chips that each have one field scaled. None is timed twice.
#pragma once

#include "driver/launch/kept_launches.h"
#include "traces/report.h"

namespace cubesim {

// A failed run may have dropped instructions, so its time says little.
bool can_be_timed_again(const Report& report, const KeptLaunches& kept);

class FieldTrials {
 public:
  FieldTrials(const KeptLaunches& launches, const Setup& usual) : kept(launches), setup(usual) {}

  // As `--set` would take it.
  std::string value_of(const std::string& field, double factor) const;
  // Nothing if the field cannot have that value.
  std::optional<double> time_us(const std::string& field, double factor);
  bool has_timed(const std::string& field, double factor) const { return times_.contains({field, factor}); }
  size_t count() const { return times_.size(); }

  const KeptLaunches& kept;
  const Setup& setup;

 private:
  std::map<std::pair<std::string, double>, std::optional<double>> times_;
};

}  // namespace cubesim
