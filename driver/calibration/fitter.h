// Fits a chip's free parameters to measured rows. A point has their logarithms.
//
// Whole runs are too slow to be tried at every point. So they are made only at a few, the anchors. Between
// those, a row's cycles are taken to move as the recorded start of its run does.
#pragma once

#include "driver/calibration/least_squares.h"
#include "driver/calibration/samples.h"
#include "driver/progress/progress.h"

namespace cubesim {

class Fitter {
 public:
  Fitter(std::vector<FreeParameter> parameters, int processes, double budget_seconds)
      : parameters_(std::move(parameters)), processes_(processes), budget_(budget_seconds) {}

  // The chip's present values. One that is out of bounds stands for none, and starts as its prior.
  Point present() const;
  // The middle of each parameter's bounds.
  Point priors() const;
  static std::string value_text(double logarithm);

  // Whole runs, as `sweep` would make them on that chip.
  std::vector<Report> simulate(const Samples& samples, const Point& point);
  // Stops early rather than pass that share of the budget.
  Point fit_to(const Samples& samples, const Point& start, double share_of_budget);
  // Whether it has changed the time of any row in any fit.
  bool bears_on_rows(size_t parameter) const { return bearing_.contains(parameter); }

 private:
  class Anchor;

  void step_on_whole_runs(size_t parameter, const Samples& samples, FitProblem& problem);
  RowJob job_at(const Sample& sample, const Point& point) const;
  std::vector<Report> on_workers(const Samples& samples, const std::function<Report(size_t)>& work);

  std::vector<FreeParameter> parameters_;
  int processes_;
  double budget_, seconds_per_point_ = 0;
  Progress progress_{"calibrating"};
  std::map<Point, std::map<const Sample*, Report>> simulated_;
  std::set<size_t> bearing_;
  std::map<std::pair<const Sample*, size_t>, int> idle_probes_;  // by row and parameter
};

}  // namespace cubesim
