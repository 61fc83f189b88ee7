// Fits a chip's free parameters to measured rows. Parameters move on a logarithmic scale, within their
// bounds.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/text.h"
#include "driver/launch/outputs.h"
#include "driver/progress/progress.h"
#include "driver/verbs/least_squares.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/workers.h"

namespace cubesim {
namespace {

// Of the logarithm of a time. Launches of one kernel differ by about a quarter of this.
constexpr double kTypicalResidual = 0.08;
// A row's pipe ratios count, together, for about as much as its time.
constexpr double kRatioWeight = 0.3;

struct Sample {
  Row row;
  size_t file;
  RowJob job;
};

// Makes the job keep the schedule that it chooses on the chip that `chosen_on` describes.
void fix_schedule(RowJob& job, const SimulationRequest& chosen_on) {
  if (!job.operation) return;
  const Setup setup(chosen_on);
  const Operation operation = job.operation(setup);
  const Lowered lowered = lower(operation.problem, target_of(operation, setup, job.lowering));
  if (const auto schedule = common_schedule(lowered))
    job.lowering.schedule = ScheduleRequest::exactly(*schedule);
}

// Replaces the field's line, or adds one before the empty string that follows the last line end.
void set_line(std::vector<std::string>& lines, const std::string& field, const std::string& text) {
  const auto line =
      std::ranges::find_if(lines, [&](const std::string& old) { return old.starts_with(field + ":"); });
  if (line != lines.end()) {
    *line = text;
  } else {
    lines.insert(lines.empty() ? lines.end() : lines.end() - 1, text);
  }
}

class Calibrator {
 public:
  Calibrator(const std::vector<std::string>& paths, const std::vector<Workload>& workloads,
             const Options& options)
      : paths_(paths),
        shared_(options.per_row()),
        chip_(chip_file(chip_request(options))),
        request_(search_request(options)),
        workload_request_(workload_request(options)),
        file_to_update_(output_request(options).update),
        processes_(host_request(options).thread_count()),
        budget_(request_.budget.to_calibrate) {
    shared_.set("timing-only", "1");
    shared_.set("threads", "1");
    choose_parameters();
    for (size_t file = 0; file < paths.size(); ++file) add_samples(file, workloads[file]);
    if (samples_.empty())
      fail("no row has a measured_us for {}'s family; add that column, or name the rows' chip with --chip",
           chip_.chip().name);
    for (Sample& sample : samples_)
      sample.job = located(sample.row.place, [&] { return job_of(sample.row, shared_); });
    const std::vector<Report> before = simulate(samples_, {start()});
    // Schedules stay as they are now, so that only the chip moves.
    for (Sample& sample : samples_) fix_schedule(sample.job, job_at(sample, start()).simulation);
    summary_ = errors_by_file("before", before);
  }

  Calibration run() {
    const auto folds =
        static_cast<size_t>(request_.folds ? request_.folds->at_most(std::ssize(samples_)) : 0);
    const Point best = fit_to(samples_, 1.0 / static_cast<double>(folds + 1));
    const std::vector<Report> fitted = simulate(samples_, {best});
    summary_ += errors_by_file("fitted", fitted);
    std::vector<Report> held_out(samples_.size());
    for (size_t fold = 0; fold < folds; ++fold) {
      std::vector<Sample> training;
      std::vector<Sample> testing;
      for (size_t i = 0; i < samples_.size(); ++i) {
        std::vector<Sample>& part = i % folds == fold ? testing : training;
        part.push_back(samples_[i]);
      }
      const double share_of_budget = static_cast<double>(fold + 2) / static_cast<double>(folds + 1);
      const std::vector<Report> reports = simulate(testing, {fit_to(training, share_of_budget)});
      for (size_t i = 0; i < reports.size(); ++i) held_out[fold + i * folds] = reports[i];
    }
    if (folds > 0) {
      summary_ +=
          errors_by_file("by fold", held_out) +
          "Each fold's fit starts from the chip's present values. If those were fitted to these rows, the\n"
          "error by fold is too low: the rows that it left out have already been seen.\n";
    }
    return {chip_text(best), summary_, summarise(fitted)};
  }

 private:
  void choose_parameters() {
    parameters_ = chip_.free_parameters();
    if (!request_.fit) return;
    std::vector<std::string> names;
    for (const FreeParameter& parameter : parameters_) names.push_back(parameter.name);
    std::vector<FreeParameter> chosen;
    for (const std::string& name : *request_.fit)
      chosen.push_back(parameters_[choose("free parameter", name, names)]);
    parameters_ = std::move(chosen);
  }

  // A family is the chips that start from the same free parameters.
  bool in_family(const Row& row) const {
    const ChipFile chip = located(row.place, [&] { return chip_file(chip_request(merged(shared_, row))); });
    return std::ranges::equal(chip.free_parameters(), chip_.free_parameters(), {}, &FreeParameter::value,
                              &FreeParameter::value);
  }

  void add_samples(size_t file, Workload workload) {
    for (const std::string& note : workload.notes) tell(note);
    select_rows(workload.rows, workload_request_);
    // With no --chip, the first row says which chip is being fitted.
    if (!shared_.has("chip") && workload.rows[0].options.has("chip")) {
      shared_.set("chip", workload.rows[0].options.values().at("chip").back());
      chip_ = located(workload.rows[0].place, [&] { return chip_file(chip_request(shared_)); });
      choose_parameters();
    }
    const size_t before = samples_.size();
    for (const Row& row : workload.rows) {
      if (!row.error.empty()) fail("{}: {}", row.place, row.error);
      if (row.measured_us && in_family(row)) samples_.push_back({.row = row, .file = file});
    }
    const size_t skipped = workload.rows.size() - (samples_.size() - before);
    if (skipped > 0)
      tell(fmt::format("{}: {} row(s) are left out, having no measured_us or a chip of another family",
                       paths_[file], skipped));
  }

  Point start() const {
    Point point;
    for (const FreeParameter& parameter : parameters_)
      point.push_back(std::log(std::clamp(parameter.value, parameter.least, parameter.most)));
    return point;
  }

  static std::string value_text(double logarithm) { return fmt::format("{:.4g}", std::exp(logarithm)); }

  RowJob job_at(const Sample& sample, const Point& point) const {
    RowJob job = sample.job;
    for (size_t i = 0; i < parameters_.size(); ++i)
      job.simulation.chip.changes.push_back({parameters_[i].name, value_text(point[i])});
    return job;
  }

  // The reports of every sample at the first point, then at the second, and so on.
  std::vector<Report> simulate(const std::vector<Sample>& samples, const std::vector<Point>& points) {
    const double started = progress_.seconds();
    std::vector<Report> reports(samples.size() * points.size());
    const auto run = [&](size_t job) {
      const Sample& sample = samples[job % samples.size()];
      const Point& point = points[job / samples.size()];
      return report_or_error(sample.row.place + ": ",
                             [&] { return run_job(sample.row, job_at(sample, point)); });
    };
    run_on_workers(reports.size(), processes_, run, [&](size_t job, Report report) {
      if (report.has_error()) fail("{}", report.error());
      if (!is_ok(report)) fail("{}: {}", samples[job % samples.size()].row.place, failure_of(report));
      reports[job] = std::move(report);
      progress_.show(std::min(progress_.seconds() / budget_, 1.0));
    });
    seconds_per_point_ = (progress_.seconds() - started) / static_cast<double>(points.size());
    return reports;
  }

  Point fit_to(const std::vector<Sample>& samples, double share_of_budget) {
    FitProblem problem{.start = start()};
    for (const FreeParameter& parameter : parameters_) {
      problem.least.push_back(std::log(parameter.least));
      problem.most.push_back(std::log(parameter.most));
    }
    // Each file counts alike, however many rows it has.
    for (const Sample& sample : samples) {
      const double weight = 1 / static_cast<double>(std::ranges::count(samples, sample.file, &Sample::file));
      problem.weights.push_back(weight);
      problem.weights.insert(problem.weights.end(), sample.row.measured_ratios.size(), weight * kRatioWeight);
    }
    problem.residuals = [&](const std::vector<Point>& points) {
      const std::vector<Report> reports = simulate(samples, points);
      std::vector<std::vector<double>> all(points.size());
      for (size_t job = 0; job < reports.size(); ++job) {
        std::vector<double>& residuals = all[job / samples.size()];
        residuals.push_back(std::log1p(reports[job].time_error()));
        for (const auto& [pipe, ratio] : samples[job % samples.size()].row.measured_ratios)
          residuals.push_back(reports[job].ratio_errors().at(pipe));
      }
      return all;
    };
    problem.has_time = [&](size_t points) {
      const bool enough = progress_.seconds() + seconds_per_point_ * static_cast<double>(points + 1) <
                          budget_ * share_of_budget;
      if (!enough) tell("the time budget ended a fit before it had settled; raise --budget to go on");
      return enough;
    };
    return fit(problem, kTypicalResidual);
  }

  std::string errors_by_file(const char* stage, const std::vector<Report>& reports) const {
    std::string text;
    for (size_t file = 0; file < paths_.size(); ++file) {
      std::vector<Report> own;
      for (size_t i = 0; i < samples_.size(); ++i) {
        if (samples_[i].file == file) own.push_back(reports[i]);
      }
      if (own.empty()) continue;
      const pb::Summary summary = summarise(std::move(own)).summary();
      text += fmt::format("{:<9}{:>4} rows: mean {:4.1f}%, median {:4.1f}%, worst {:4.1f}%  {}\n", stage,
                          summary.rows(), 100 * summary.mean_abs_error(), 100 * summary.median_abs_error(),
                          100 * summary.worst_abs_error(), paths_[file]);
    }
    return text;
  }

  std::string chip_text(const Point& best) {
    const Point initial = start();
    std::vector<std::string> lines;
    if (file_to_update_) lines = split(read_text(*file_to_update_), "\n");
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const std::string& name = parameters_[i].name;
      const std::string value = value_text(best[i]);
      if (value == value_text(initial[i])) continue;  // no row bears on it
      summary_ += fmt::format("{:<26}{:>9} -> {}\n", name, parameters_[i].value, value);
      chip_.set(name, value, "fitted");
      set_line(lines, name, fmt::format("{}: {}  # fitted", name, value));
    }
    const std::string calibration = fmt::format("{} measured rows", samples_.size());
    chip_.set("calibration", calibration, "");
    // Only the chip's own file says so: a base may serve chips that were not measured.
    std::error_code ignored;
    if (file_to_update_ && !chip_.paths().empty() &&
        std::filesystem::equivalent(*file_to_update_, chip_.paths().front(), ignored))
      set_line(lines, "calibration", fmt::format("calibration: \"{}\"", calibration));
    return file_to_update_ ? join(lines, "\n") : chip_.text();
  }

  const std::vector<std::string>& paths_;
  Options shared_;
  ChipFile chip_;
  SearchRequest request_;
  WorkloadRequest workload_request_;
  std::optional<std::string> file_to_update_;
  int processes_;
  double budget_, seconds_per_point_ = 0;
  std::vector<FreeParameter> parameters_;
  std::vector<Sample> samples_;
  Progress progress_{"calibrating"};
  std::string summary_;
};

}  // namespace

Calibration calibrate_verb(const std::vector<std::string>& workload_paths, const Options& options) {
  const OutputRequest files = output_request(options);
  InputFiles inputs(options);
  std::vector<Workload> workloads;
  for (const std::string& path : workload_paths) {
    inputs.add({.path = path, .description = "a workload"});
    workloads.push_back(read_workload(path, workload_request(options)));
    add_inputs(workloads.back().rows, inputs);
  }
  check_output_paths(files, inputs, {.out_is_a_chip = true});
  if (files.update && files.out)
    tell("warning: --out is ignored, as --update says where the fitted values go");
  if (files.update) read_text(*files.update);  // fail now, rather than after the fit
  Calibration calibration = Calibrator(workload_paths, workloads, options).run();
  write_views(calibration.fitted, "calibration", files);
  if (const auto& path = files.update ? files.update : files.out) write_file(*path, calibration.chip_text);
  return calibration;
}

}  // namespace cubesim
