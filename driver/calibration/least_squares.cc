#include "driver/calibration/least_squares.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace cubesim {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Wide, because a simulated time is a little rough as a function of its parameters.
constexpr double kProbe = 0.08;
// Below this a residual counts by its square, and above by its size. Launches of one kernel differ by as
// much.
constexpr double kNoise = 0.02;
// The cost of a parameter that stands on a bound.
constexpr double kPull = 0.002;
constexpr double kLeastGain = 0.005;
constexpr int kReweightings = 30;
// Slopes are dear, so each set serves for several steps.
constexpr size_t kStepsInARound = 3;
constexpr double kFirstDamping = 5e-4, kDampingRatio = 10;

VectorXd vector_of(const std::vector<double>& values) {
  return VectorXd::Map(values.data(), std::ssize(values));
}

VectorXd pulls_of(const FitProblem& problem) {
  return 4 * kPull * (vector_of(problem.most) - vector_of(problem.least)).array().square().inverse();
}

MatrixXd slopes_at(const Point& point, const Residuals& residuals, const FitProblem& problem,
                   bool downwards) {
  std::vector<Point> probes(point.size(), point);
  for (size_t a = 0; a < point.size(); ++a) {
    const bool down =
        point[a] + kProbe > problem.most[a] || (downwards && point[a] - kProbe >= problem.least[a]);
    probes[a][a] += down ? -kProbe : kProbe;
  }
  const std::vector<Residuals> probed =
      problem.probe ? problem.probe(point, probes) : problem.residuals(probes);
  MatrixXd slopes(residuals.size(), point.size());
  for (size_t a = 0; a < point.size(); ++a)
    slopes.col(static_cast<Eigen::Index>(a)) =
        (vector_of(probed[a]) - vector_of(residuals)) / (probes[a][a] - point[a]);
  return slopes;
}

// The best point if the residuals were linear, with each move charged `damping` times its square.
Point step_from(const Point& point, const Residuals& residuals, const MatrixXd& slopes,
                const FitProblem& problem, double damping) {
  const VectorXd here = vector_of(point);
  const VectorXd now = vector_of(residuals);
  const VectorXd pulls = pulls_of(problem);
  VectorXd move = VectorXd::Zero(here.size());
  for (int pass = 0; pass < kReweightings; ++pass) {
    const VectorXd expected = now + slopes.lazyProduct(move);
    const VectorXd weights =
        vector_of(problem.weights).array() / (expected.array().square() + kNoise * kNoise).sqrt();
    const MatrixXd weighted = slopes.transpose() * weights.asDiagonal();
    MatrixXd normal = weighted.lazyProduct(slopes);
    normal.diagonal().array() += 2 * (pulls.array() + damping);
    move = normal.ldlt().solve(
        VectorXd(-weighted.lazyProduct(now) - 2 * pulls.cwiseProduct(here - vector_of(problem.centre))));
  }
  const VectorXd next = (here + move).cwiseMax(vector_of(problem.least)).cwiseMin(vector_of(problem.most));
  return {next.begin(), next.end()};
}

// Broyden's update: the least change that makes the slopes agree with a move that was tried.
void correct_slopes(MatrixXd& slopes, const VectorXd& move, const VectorXd& change) {
  if (move.norm() < kProbe) return;
  const VectorXd surprise = (change - slopes.lazyProduct(move)) / move.squaredNorm();
  slopes += surprise.lazyProduct(move.transpose());
}

}  // namespace

double cost_of(const Point& point, const Residuals& residuals, const FitProblem& problem) {
  double cost = pulls_of(problem).dot((vector_of(point) - vector_of(problem.centre)).cwiseAbs2());
  for (size_t i = 0; i < residuals.size(); ++i)
    cost += problem.weights[i] * (std::hypot(residuals[i], kNoise) - kNoise);
  return cost;
}

Point fit(const FitProblem& problem) {
  Point point = problem.start;
  Residuals residuals = problem.residuals({point})[0];
  for (int round = 0; round < problem.most_rounds && problem.has_time(point.size() + 2 * kStepsInARound);
       ++round) {
    MatrixXd slopes = slopes_at(point, residuals, problem, round % 2 == 1);
    const double before = cost_of(point, residuals, problem);
    double best = before;
    double damping = kFirstDamping;
    for (size_t step = 0; step < kStepsInARound; ++step) {
      const std::vector<Point> tries = {
          step_from(point, residuals, slopes, problem, damping),
          step_from(point, residuals, slopes, problem, damping * kDampingRatio)};
      const std::vector<Residuals> outcomes = problem.residuals(tries);
      const size_t better =
          cost_of(tries[0], outcomes[0], problem) <= cost_of(tries[1], outcomes[1], problem) ? 0 : 1;
      correct_slopes(slopes, vector_of(tries[better]) - vector_of(point),
                     vector_of(outcomes[better]) - vector_of(residuals));
      const double cost = cost_of(tries[better], outcomes[better], problem);
      if (cost >= best) {
        damping *= kDampingRatio;
        continue;
      }
      best = cost;
      point = tries[better];
      residuals = outcomes[better];
    }
    if (best >= before * (1 - kLeastGain)) break;
  }
  return point;
}

}  // namespace cubesim
