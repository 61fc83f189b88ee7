#include "driver/calibration/fitter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "driver/launch/replay.h"
#include "driver/workloads/workers.h"

namespace cubesim {
namespace {

// A row's pipe ratios count, together, for about as much as its time.
constexpr double kRatioWeight = 0.3;
constexpr int64_t kExcerptInstructions = 8'000;
constexpr int kIdleProbes = 2;
constexpr int kMostAnchors = 3, kRoundsFromAnAnchor = 2;
constexpr double kLeastGainOfAnAnchor = 0.04;
// The steps from bound to bound, for a parameter that only whole runs show, and what one must gain.
constexpr double kStepsAcross = 5, kLeastGainOfAStep = 0.002;

// Makes the job keep the schedule that it chooses on its chip.
void fix_schedule(RowJob& job) {
  if (!job.operation) return;
  const Setup setup(job.simulation);
  const Operation operation = job.operation(setup);
  const Lowered lowered = lower(operation.problem, target_of(operation, setup, job.lowering));
  if (const auto schedule = common_schedule(lowered))
    job.lowering.schedule = ScheduleRequest::exactly(*schedule);
}

Residuals residuals_of(const Samples& samples, const std::vector<Report>& reports) {
  Residuals residuals;
  for (size_t i = 0; i < samples.size(); ++i) {
    residuals.push_back(std::log1p(reports[i].time_error()));
    for (const auto& [pipe, ratio] : samples[i]->row.measured_ratios)
      residuals.push_back(reports[i].ratio_errors().at(pipe));
  }
  return residuals;
}

}  // namespace

// Predicts the residuals near a point at which the whole runs are known.
class Fitter::Anchor {
 public:
  Anchor(Fitter& fitter, const Samples& samples, const Point& point)
      : fitter_(fitter), samples_(samples), point_(point), whole_(fitter.simulate(samples, point)) {
    for (const Sample* sample : samples) fix_schedule(jobs_.emplace_back(fitter.job_at(*sample, point)));
    excerpts_ = excerpts_at({point});
  }

  std::vector<Residuals> residuals_at(const std::vector<Point>& points) {
    const std::vector<Report> excerpts =
        points == std::vector<Point>{point_} ? excerpts_ : excerpts_at(points);
    std::vector<Residuals> all(points.size());
    for (size_t i = 0; i < samples_.size(); ++i) {
      for (size_t at = 0; at < points.size(); ++at)
        add_residuals(i, excerpts[i].launches(static_cast<int>(at)), all[at]);
    }
    return all;
  }

  // As `residuals_at`, for probes of which the nth differs from `base` in parameter n. One that has left a
  // row's cycles alone twice is not tried on that row again.
  std::vector<Residuals> probe(const Point& base, std::vector<Point> points) {
    points.insert(points.begin(), base);
    const std::vector<Report> excerpts = excerpts_at(points, true);
    std::vector<Residuals> all(points.size() - 1);
    for (size_t i = 0; i < samples_.size(); ++i) {
      const Report& unchanged = excerpts[i].launches(0);
      for (size_t parameter = 0; parameter < all.size(); ++parameter) {
        const Report& changed = excerpts[i].launches(static_cast<int>(parameter + 1));
        int& idle = fitter_.idle_probes_[{samples_[i], parameter}];
        idle = changed.cycles() == unchanged.cycles() ? idle + 1 : 0;
        if (changed.cycles() != unchanged.cycles() || changed.launch_us() != unchanged.launch_us())
          fitter_.bearing_.insert(parameter);
        add_residuals(i, changed, all[parameter]);
      }
    }
    return all;
  }

 private:
  void add_residuals(size_t i, const Report& excerpt, Residuals& residuals) const {
    const Report& whole = whole_[i];
    const Report& anchored = excerpts_[i].launches(0);
    const double stretch =
        static_cast<double>(excerpt.cycles() + 1) / static_cast<double>(anchored.cycles() + 1);
    const double time_us = (whole.time_us() - whole.launch_us()) * stretch + excerpt.launch_us();
    residuals.push_back(std::log(time_us / whole.measured_us()));
    for (const auto& [pipe, ratio] : samples_[i]->row.measured_ratios)
      residuals.push_back(whole.ratio_errors().at(pipe) + profiler_ratio(excerpt, pipe) -
                          profiler_ratio(anchored, pipe));
  }

  // For each sample, a report that has one for each point under `launches`.
  std::vector<Report> excerpts_at(const std::vector<Point>& points, bool probes = false) {
    const double started = fitter_.progress_.seconds();
    std::map<std::string, std::vector<Chip>> chips;  // a worker's own
    std::vector<Report> reports = fitter_.on_workers(samples_, [&](size_t i) {
      std::vector<Chip>& own = chips[chip_file(samples_[i]->job.simulation.chip).digest()];
      while (own.size() < points.size())
        own.push_back(chip_file(fitter_.job_at(*samples_[i], points[own.size()]).simulation.chip).chip());
      Replays replays{.instructions = kExcerptInstructions};
      for (size_t at = 0; at < points.size(); ++at)
        replays.variants.push_back(
            {&own[at], probes && at > 0 && fitter_.idle_probes_[{samples_[i], at - 1}] >= kIdleProbes});
      RowJob job = jobs_[i];
      job.simulation.replays = &replays;
      run_job(samples_[i]->row, job);
      // A chain has no single launch to replay, so it is run whole.
      if (replays.reports.size() != points.size()) {
        replays.reports.clear();
        for (const Point& point : points)
          replays.reports.push_back(run_job(samples_[i]->row, fitter_.job_at(*samples_[i], point)));
      }
      Report all;
      set_status(all, Status::kOk);
      for (Report& report : replays.reports) *all.add_launches() = std::move(report);
      return all;
    });
    fitter_.seconds_per_point_ = (fitter_.progress_.seconds() - started) / static_cast<double>(points.size());
    return reports;
  }

  Fitter& fitter_;
  const Samples& samples_;
  Point point_;
  std::vector<RowJob> jobs_;
  std::vector<Report> whole_, excerpts_;
};

Point Fitter::present() const {
  Point point = priors();
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const FreeParameter& parameter = parameters_[i];
    if (parameter.value >= parameter.least && parameter.value <= parameter.most)
      point[i] = std::log(parameter.value);
  }
  return point;
}

Point Fitter::priors() const {
  Point point;
  for (const FreeParameter& parameter : parameters_)
    point.push_back(std::log(parameter.least * parameter.most) / 2);
  return point;
}

std::string Fitter::value_text(double logarithm) { return fmt::format("{:.4g}", std::exp(logarithm)); }

RowJob Fitter::job_at(const Sample& sample, const Point& point) const {
  RowJob job = sample.job;
  for (size_t i = 0; i < parameters_.size(); ++i)
    job.simulation.chip.changes.push_back({parameters_[i].name, value_text(point[i])});
  return job;
}

std::vector<Report> Fitter::on_workers(const Samples& samples, const std::function<Report(size_t)>& work) {
  std::vector<Report> reports(samples.size());
  const auto run = [&](size_t i) {
    return report_or_error(samples[i]->row.place + ": ", [&] { return work(i); });
  };
  run_on_workers(samples.size(), processes_, run, [&](size_t i, Report report) {
    if (report.has_error()) fail("{}", report.error());
    if (!is_ok(report)) fail("{}: {}", samples[i]->row.place, failure_of(report));
    reports[i] = std::move(report);
    progress_.show(std::min(progress_.seconds() / budget_, 1.0));
  });
  return reports;
}

std::vector<Report> Fitter::simulate(const Samples& samples, const Point& point) {
  std::map<const Sample*, Report>& known = simulated_[point];
  Samples fresh;
  std::ranges::copy_if(samples, std::back_inserter(fresh),
                       [&](const Sample* sample) { return !known.contains(sample); });
  std::vector<Report> reports =
      on_workers(fresh, [&](size_t i) { return run_job(fresh[i]->row, job_at(*fresh[i], point)); });
  for (size_t i = 0; i < fresh.size(); ++i) known[fresh[i]] = std::move(reports[i]);
  reports.clear();
  for (const Sample* sample : samples) reports.push_back(known.at(sample));
  return reports;
}

void Fitter::step_on_whole_runs(size_t parameter, const Samples& samples, FitProblem& problem) {
  // The excerpts see nothing that would hold it against the pull to the centre, so the centre goes with it.
  const auto move_to = [&](double value) { problem.start[parameter] = problem.centre[parameter] = value; };
  const auto cost_at = [&](double value) {
    move_to(value);
    return cost_of(problem.start, residuals_of(samples, simulate(samples, problem.start)), problem);
  };
  const double least = problem.least[parameter];
  const double most = problem.most[parameter];
  const double first = problem.start[parameter];
  double best = first;
  double best_cost = cost_at(first);
  for (const double step : {(most - least) / kStepsAcross, (least - most) / kStepsAcross}) {
    while (best + step > least && best + step < most) {
      const double cost = cost_at(best + step);
      if (cost != best_cost) bearing_.insert(parameter);
      if (cost >= best_cost * (1 - kLeastGainOfAStep)) break;
      best += step;
      best_cost = cost;
    }
    if (best != first) break;
  }
  move_to(best);
}

Point Fitter::fit_to(const Samples& samples, const Point& start, double share_of_budget) {
  FitProblem problem{.start = start, .centre = start, .most_rounds = kRoundsFromAnAnchor};
  for (const FreeParameter& parameter : parameters_) {
    problem.least.push_back(std::log(parameter.least));
    problem.most.push_back(std::log(parameter.most));
  }
  const std::vector<double> weights = weights_of(samples);
  for (size_t i = 0; i < samples.size(); ++i) {
    problem.weights.push_back(weights[i]);
    problem.weights.insert(problem.weights.end(), samples[i]->row.measured_ratios.size(),
                           weights[i] * kRatioWeight);
  }
  bool in_time = true;
  problem.has_time = [&](size_t points) {
    in_time =
        progress_.seconds() + seconds_per_point_ * static_cast<double>(points) < budget_ * share_of_budget;
    return in_time;
  };
  Point best = start;
  double best_cost = std::numeric_limits<double>::infinity();
  for (int anchors = 0; anchors < kMostAnchors && in_time; ++anchors) {
    const double cost =
        cost_of(problem.start, residuals_of(samples, simulate(samples, problem.start)), problem);
    if (cost >= best_cost) return best;  // the excerpts have misled
    if (cost >= best_cost * (1 - kLeastGainOfAnAnchor)) break;
    best = problem.start;
    best_cost = cost;
    Anchor anchor(*this, samples, problem.start);
    problem.residuals = [&](const std::vector<Point>& points) { return anchor.residuals_at(points); };
    problem.probe = [&](const Point& base, const std::vector<Point>& points) {
      return anchor.probe(base, points);
    };
    problem.start = fit(problem);
    for (size_t i = 0; i < parameters_.size() && anchors == 0 && in_time; ++i) {
      if (parameters_[i].on_whole_runs) step_on_whole_runs(i, samples, problem);
    }
  }
  if (!in_time) tell("the time budget ended a fit before it had settled; raise --budget to go on");
  return problem.start;
}

}  // namespace cubesim
