#include "driver/verbs/least_squares.h"

#include <algorithm>
#include <cmath>

// LAPACK's linear solver, from OpenBLAS.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dgesv_(const int* n, const int* columns, double* a, const int* a_pitch, int* pivots,
                       double* b, const int* b_pitch, int* info);

namespace cubesim {
namespace {

// Wide, because a simulated time is a little rough as a function of its parameters.
constexpr double kProbe = 0.05;
constexpr double kLongestMove = 0.7;
constexpr double kLeastGain = 0.003;
constexpr int kMostRounds = 30;

double cost_of(const std::vector<double>& residuals, const FitProblem& problem, double typical) {
  double cost = 0;
  for (size_t i = 0; i < residuals.size(); ++i)
    cost += problem.weights[i] * std::log1p(std::pow(residuals[i] / typical, 2));
  return cost;
}

// `slopes` has a row for each parameter. One that a bound holds back is left where it is.
Point step_from(const Point& point, const std::vector<double>& residuals,
                const std::vector<std::vector<double>>& slopes, const FitProblem& problem, double typical,
                double damping) {
  const size_t count = point.size();
  std::vector<double> normal(count * count);
  for (size_t a = 0; a < count; ++a) normal[a * count + a] = damping;
  Point move(count);
  std::vector<double> weights;
  for (size_t i = 0; i < residuals.size(); ++i)
    weights.push_back(problem.weights[i] / (1 + std::pow(residuals[i] / typical, 2)));
  std::vector<size_t> free;
  for (size_t a = 0; a < count; ++a) {
    for (size_t i = 0; i < residuals.size(); ++i) move[a] -= weights[i] * slopes[a][i] * residuals[i];
    if (move[a] > 0 ? point[a] < problem.most[a] : point[a] > problem.least[a]) {
      free.push_back(a);
    } else {
      move[a] = 0;
    }
  }
  for (const size_t a : free) {
    for (const size_t b : free) {
      for (size_t i = 0; i < residuals.size(); ++i)
        normal[a * count + b] += weights[i] * slopes[a][i] * slopes[b][i];
    }
  }
  const int size = static_cast<int>(count);
  const int one = 1;
  int singular = 0;  // never, with damping
  std::vector<int> pivots(count);
  dgesv_(&size, &one, normal.data(), &size, pivots.data(), move.data(), &size, &singular);
  Point next = point;
  for (size_t a = 0; a < count; ++a)
    next[a] = std::clamp(point[a] + std::clamp(move[a], -kLongestMove, kLongestMove), problem.least[a],
                         problem.most[a]);
  return next;
}

}  // namespace

Point fit(const FitProblem& problem, double typical) {
  Point point = problem.start;
  std::vector<double> residuals = problem.residuals({point})[0];
  const std::vector<double> dampings = {1e-4, 2e-3, 3e-2};
  for (int round = 0; round < kMostRounds && problem.has_time(point.size() + dampings.size()); ++round) {
    std::vector<Point> probes(point.size(), point);
    for (size_t a = 0; a < point.size(); ++a)
      probes[a][a] +=
          point[a] + kProbe > problem.most[a] || (round % 2 == 1 && point[a] - kProbe >= problem.least[a])
              ? -kProbe
              : kProbe;
    std::vector<std::vector<double>> slopes = problem.residuals(probes);
    for (size_t a = 0; a < point.size(); ++a) {
      for (size_t i = 0; i < residuals.size(); ++i)
        slopes[a][i] = (slopes[a][i] - residuals[i]) / (probes[a][a] - point[a]);
    }
    std::vector<Point> candidates;
    candidates.reserve(dampings.size());
    for (const double damping : dampings)
      candidates.push_back(step_from(point, residuals, slopes, problem, typical, damping));
    const std::vector<std::vector<double>> outcomes = problem.residuals(candidates);
    const auto best = std::ranges::min_element(
        outcomes, {}, [&](const auto& outcome) { return cost_of(outcome, problem, typical); });
    const double before = cost_of(residuals, problem, typical);
    const double after = cost_of(*best, problem, typical);
    if (after < before) {
      point = candidates[best - outcomes.begin()];
      residuals = *best;
    }
    if (after >= before * (1 - kLeastGain)) break;
  }
  return point;
}

}  // namespace cubesim
