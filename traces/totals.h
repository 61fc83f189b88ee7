// A sweep's totals, over all its rows and for each point. A point is one value of each varied field.
#pragma once

#include <map>

#include "traces/report.h"

namespace cubesim {

// The row's time, as often as it counts.
double counted_us(const Report& row);

class Totals {
 public:
  void add(const Report& row);

  template <class SummaryOrPoint>
  void write_to(SummaryOrPoint& message) const {
    message.set_cycles(cycles_);
    message.set_time_us(time_us_);
    message.set_flops(flops_);
    message.set_tflops(time_us_ > 0 ? real_flops_ / time_us_ / 1e6 : 0);
    message.mutable_traffic()->insert(traffic_.begin(), traffic_.end());
  }

 private:
  // As the report has them. Each stops at the largest that it can hold.
  int64_t cycles_ = 0, flops_ = 0;
  std::map<std::string, int64_t> traffic_;
  double time_us_ = 0, real_flops_ = 0;
};

// Fills `summary.points` from `summary.varied`, in the order in which the rows reach them.
void add_points(pb::Sweep& sweep);

// Finds a row's point.
class Points {
 public:
  explicit Points(const pb::Summary& summary);
  const pb::Point& of(const Report& row) const;

 private:
  std::map<std::map<std::string, std::string>, const pb::Point*> by_values_;
};

// A row's name ends with this for each varied field.
std::string point_suffix(const std::string& field, const std::string& value);
std::string name_without_point(const Report& row, const pb::Summary& summary);

}  // namespace cubesim
