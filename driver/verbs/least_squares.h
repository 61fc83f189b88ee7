// Bounded, robust least squares by Levenberg and Marquardt's method, with finite differences.
#pragma once

#include <functional>
#include <vector>

namespace cubesim {

using Point = std::vector<double>;

struct FitProblem {
  Point start, least, most;
  // The residuals at each of several points, which may be worked out in parallel.
  std::function<std::vector<std::vector<double>>(const std::vector<Point>&)> residuals;
  std::vector<double> weights;
  // Whether there is time for this many more points.
  std::function<bool(size_t)> has_time;
};

// A residual beyond `typical` pulls less the larger it is, so that a few rows with a cause that the model
// lacks cannot drag the parameters.
Point fit(const FitProblem& problem, double typical);

}  // namespace cubesim
