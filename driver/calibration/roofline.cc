#include "driver/calibration/roofline.h"

#include <algorithm>
#include <cmath>

namespace cubesim {
namespace {

// With fewer, three numbers could fit almost anything.
constexpr size_t kLeastRows = 10;

struct AtPeak {
  double cube_us = 0, hbm_us = 0;
};

AtPeak at_peak(const Report& row) {
  AtPeak times;
  if (row.peak_tflops() > 0) {
    times.cube_us =
        static_cast<double>(row.flops()) / row.peak_tflops() / 1e6 * row.chip_cores() / row.cores_used();
  }
  int64_t bytes = 0;
  for (const pb::TensorReport& tensor : row.tensors())
    bytes += std::min(tensor.size(), tensor.gm_read() + tensor.written());
  for (const pb::PathReport& path : row.paths()) {
    if (path.name() == "hbm") times.hbm_us = static_cast<double>(bytes) / path.peak_gbps() / 1e3;
  }
  return times;
}

// The point has the logarithms of the launch cost and of the two shares.
double time_at(const Point& point, const AtPeak& times) {
  return std::exp(point[0]) + std::max(times.cube_us / std::exp(point[1]), times.hbm_us / std::exp(point[2]));
}

}  // namespace

Roofline::Roofline(const std::vector<const Report*>& rows, std::vector<double> weights) {
  const Point usual = {std::log(5), std::log(0.7), std::log(0.6)};  // the vendor's own roofline
  FitProblem problem{.start = usual,
                     .centre = usual,
                     .least = {std::log(0.01), std::log(0.01), std::log(0.01)},
                     .most = {std::log(1000), std::log(10), std::log(10)},
                     .weights = std::move(weights)};
  problem.residuals = [&](const std::vector<Point>& points) {
    std::vector<Residuals> all(points.size());
    for (const Report* row : rows) {
      const AtPeak times = at_peak(*row);
      for (size_t i = 0; i < points.size(); ++i)
        all[i].push_back(std::log(time_at(points[i], times) / row->measured_us()));
    }
    return all;
  };
  fitted_ = fit(problem);
}

double Roofline::time_us(const Report& row) const { return time_at(fitted_, at_peak(row)); }

void add_roofline_error(pb::Sweep& sweep) {
  std::vector<const Report*> rows;
  for (const Report& row : sweep.rows()) {
    if (row.has_time_error()) rows.push_back(&row);
  }
  if (rows.size() < kLeastRows) return;
  const double share = 1 / static_cast<double>(rows.size());
  const Roofline roofline(rows, std::vector(rows.size(), share));
  double mean = 0;
  for (const Report* row : rows) mean += share * std::abs(roofline.time_us(*row) / row->measured_us() - 1);
  sweep.mutable_summary()->set_roofline_mean_abs_error(mean);
}

}  // namespace cubesim
