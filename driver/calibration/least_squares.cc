#include "driver/calibration/least_squares.h"

#include <algorithm>
#include <cmath>
#include <eigen3/Eigen/Cholesky>

namespace cubesim {
namespace {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

// Wide, because a simulated time is a little rough as a function of its parameters.
constexpr double kProbe = 0.08;
// Below this a residual counts by its square, and above by its size. Launches of one kernel differ by as much.
constexpr double kNoise = 0.02;
// The cost of a parameter that stands on a bound.
constexpr double kPull = 0.002;
constexpr double kLeastGain = 0.005;
constexpr int kReweightings = 30;

Vector vector_of(const std::vector<double>& values) { return Vector::Map(values.data(), std::ssize(values)); }

Vector pulls_of(const FitProblem& problem) {
  return 4 * kPull * (vector_of(problem.most) - vector_of(problem.least)).array().square().inverse();
}

Matrix slopes_at(const Point& point, const Residuals& residuals, const FitProblem& problem, bool downwards) {
  std::vector<Point> probes(point.size(), point);
  for (size_t a = 0; a < point.size(); ++a) {
    const bool down = point[a] + kProbe > problem.most[a] || (downwards && point[a] - kProbe >= problem.least[a]);
    probes[a][a] += down ? -kProbe : kProbe;
  }
  const std::vector<Residuals> probed = problem.probe ? problem.probe(point, probes) : problem.residuals(probes);
  Matrix slopes(residuals.size(), point.size());
  for (size_t a = 0; a < point.size(); ++a)
    slopes.col(static_cast<Eigen::Index>(a)) = (vector_of(probed[a]) - vector_of(residuals)) / (probes[a][a] - point[a]);
  return slopes;
}

// The best point if the residuals were linear, with each move charged `damping` times its square.
Point step_from(const Point& point, const Residuals& residuals, const Matrix& slopes, const FitProblem& problem,
                double damping) {
  const Vector here = vector_of(point);
  const Vector now = vector_of(residuals);
  const Vector pulls = pulls_of(problem);
  Vector move = Vector::Zero(here.size());
  for (int pass = 0; pass < kReweightings; ++pass) {
    const Vector expected = now + slopes.lazyProduct(move);
    const Vector weights = vector_of(problem.weights).array() / (expected.array().square() + kNoise * kNoise).sqrt();
    const Matrix weighted = slopes.transpose() * weights.asDiagonal();
    Matrix normal = weighted.lazyProduct(slopes);
    normal.diagonal().array() += 2 * (pulls.array() + damping);
    move = normal.ldlt().solve(Vector(-weighted.lazyProduct(now) - 2 * pulls.cwiseProduct(here - vector_of(problem.centre))));
  }
  const Vector next = (here + move).cwiseMax(vector_of(problem.least)).cwiseMin(vector_of(problem.most));
  return {next.begin(), next.end()};
}

}  // namespace

double cost_of(const Point& point, const Residuals& residuals, const FitProblem& problem) {
  double cost = pulls_of(problem).dot((vector_of(point) - vector_of(problem.centre)).cwiseAbs2());
  for (size_t i = 0; i < residuals.size(); ++i) cost += problem.weights[i] * (std::hypot(residuals[i], kNoise) - kNoise);
  return cost;
}

Point fit(const FitProblem& problem) {
  const std::vector<double> dampings = {2e-4, 3e-3, 2e-2, 0.15};
  Point point = problem.start;
  Residuals residuals = problem.residuals({point})[0];
  for (int round = 0; round < problem.most_rounds && problem.has_time(point.size() + dampings.size()); ++round) {
    const Matrix slopes = slopes_at(point, residuals, problem, round % 2 == 1);
    std::vector<Point> candidates;
    candidates.reserve(dampings.size());
    for (const double damping : dampings) candidates.push_back(step_from(point, residuals, slopes, problem, damping));
    const std::vector<Residuals> outcomes = problem.residuals(candidates);
    const double before = cost_of(point, residuals, problem);
    double best = before;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const double cost = cost_of(candidates[i], outcomes[i], problem);
      if (cost >= best) continue;
      best = cost;
      point = candidates[i];
      residuals = outcomes[i];
    }
    if (best >= before * (1 - kLeastGain)) break;
  }
  return point;
}

}  // namespace cubesim
