// The yardstick for the model's error: a launch cost, plus the longer of the arithmetic at a share of the
// cube's peak and the tensors' bytes at a share of HBM's.
#pragma once

#include "driver/calibration/least_squares.h"
#include "traces/report.h"

namespace cubesim {

class Roofline {
 public:
  // Fits the three numbers to rows that have a measured time.
  Roofline(const std::vector<const Report*>& rows, std::vector<double> weights);

  double time_us(const Report& row) const;

 private:
  Point fitted_;
};

// Adds to the summary the error of a roofline that is fitted to the sweep's own measured rows, if there are
// enough.
void add_roofline_error(pb::Sweep& sweep);

}  // namespace cubesim
