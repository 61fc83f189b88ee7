// Bounded, robust least squares by Gauss and Newton's method in a trust region, with finite differences.
#pragma once

#include <functional>
#include <vector>

namespace cubesim {

using Point = std::vector<double>;
using Residuals = std::vector<double>;

struct FitProblem {
  // A weak pull towards `centre` keeps a parameter that the residuals say little about off its bounds.
  Point start, centre, least, most;
  // At each of several points, which may be worked out in parallel.
  std::function<std::vector<Residuals>(const std::vector<Point>&)> residuals;
  // The same, if there is a quicker way for points of which the nth differs from the first argument in
  // parameter n.
  std::function<std::vector<Residuals>(const Point&, const std::vector<Point>&)> probe;
  std::vector<double> weights;  // they add up to about 1
  // Whether there is time for this many more points.
  std::function<bool(size_t)> has_time = [](size_t) { return true; };
  int most_rounds = 40;
};

// Near the mean of the residuals' sizes, as that is the error that users are told.
double cost_of(const Point& point, const Residuals& residuals, const FitProblem& problem);
Point fit(const FitProblem& problem);

}  // namespace cubesim
