// The errors of a set of predictions, beside a roofline's.
#pragma once

#include "driver/calibration/samples.h"

namespace cubesim {

struct Prediction {
  const Sample* sample = nullptr;
  Report report;
  double roofline_us = 0;
  size_t fold = 0;  // that held it out
};

// A line for each file.
std::string errors_by_file(const std::string& stage, const std::vector<Prediction>& predictions,
                           const std::vector<std::string>& paths);

// From the tenth to the ninth decile of measured over predicted time, among the rows of one kind. Null if
// there are too few.
std::optional<TimeRange> range_of(const std::vector<Prediction>& held_out, bool by_default_schedule);
// How many rows fall in a range that was made without their fold.
std::string coverage_of(const std::vector<Prediction>& held_out);

}  // namespace cubesim
