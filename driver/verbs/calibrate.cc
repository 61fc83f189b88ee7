// Fits a chip's free parameters to measured rows. Parameters move on a logarithmic scale, within their
// bounds.
#include <cmath>

#include "base/text.h"
#include "driver/progress.h"
#include "driver/verbs/least_squares.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/workers.h"
#include "driver/workloads/workload.h"

namespace cubesim {
namespace {

constexpr double kDefaultBudgetSeconds = 600;
// Of the logarithm of a time. Launches of one kernel differ by about a quarter of this.
constexpr double kTypicalResidual = 0.08;
// A row's pipe ratios count, together, for about as much as its time.
constexpr double kRatioWeight = 0.3;

struct Sample {
  Row row;
  size_t file;
};

class Calibrator {
 public:
  Calibrator(const std::vector<std::string>& paths, const Options& options)
      : paths_(paths),
        options_(options),
        chip_(chip_file(options)),
        budget_(options.real("budget").value_or(kDefaultBudgetSeconds)) {
    if (budget_ <= 0) fail("--budget is {}; give a positive number of seconds", budget_);
    for (const auto& [name, values] : options.values()) {
      for (const std::string& value : find_option(name)->per_row ? values : std::vector<std::string>())
        shared_.set(name, value);
    }
    shared_.set("timing-only", "1");
    shared_.set("threads", "1");
    choose_parameters();
    for (size_t file = 0; file < paths.size(); ++file) add_samples(file);
    if (samples_.empty())
      fail("no row has a measured_us for {}'s family; add that column, or name the rows' chip with --chip",
           chip_.chip().name);
    // Schedules stay as they are now, so that only the chip moves.
    const std::vector<Report> before = simulate(samples_, {start()});
    for (size_t i = 0; i < samples_.size(); ++i) {
      const std::vector<std::string> words = split(before[i].schedule(), " ");
      for (size_t word = 0; word + 1 < words.size(); word += 2)
        samples_[i].row.options.set(words[word].substr(2), words[word + 1]);
    }
    summary_ = errors_by_file("before", before);
  }

  Calibration run() {
    const auto folds = static_cast<size_t>(options_.integer("folds", 2, std::ssize(samples_)).value_or(0));
    const Point best = fit_to(samples_, 1.0 / static_cast<double>(folds + 1));
    const std::vector<Report> fitted = simulate(samples_, {best});
    summary_ += errors_by_file("fitted", fitted);
    std::vector<Report> held_out(samples_.size());
    for (size_t fold = 0; fold < folds; ++fold) {
      std::array<std::vector<Sample>, 2> parts;
      for (size_t i = 0; i < samples_.size(); ++i) parts[i % folds == fold ? 1 : 0].push_back(samples_[i]);
      const std::vector<Report> reports = simulate(
          parts[1], {fit_to(parts[0], static_cast<double>(fold + 2) / static_cast<double>(folds + 1))});
      for (size_t i = 0; i < reports.size(); ++i) held_out[fold + i * folds] = reports[i];
    }
    if (folds > 0) summary_ += errors_by_file("held out", held_out);
    return {chip_text(best), summary_, summarise(fitted)};
  }

 private:
  void choose_parameters() {
    parameters_ = chip_.free_parameters();
    if (!options_.has("fit")) return;
    std::vector<std::string> names;
    for (const FreeParameter& parameter : parameters_) names.push_back(parameter.name);
    std::vector<FreeParameter> chosen;
    for (const std::string& name : split(*options_.text("fit"), ","))
      chosen.push_back(parameters_[choose("free parameter", name, names)]);
    parameters_ = std::move(chosen);
  }

  // A family is the chips that start from the same free parameters.
  bool in_family(const Row& row) const {
    return std::ranges::equal(
        located(row.place, [&] { return chip_file(merged(shared_, row)); }).free_parameters(),
        chip_.free_parameters(), {}, &FreeParameter::value, &FreeParameter::value);
  }

  void add_samples(size_t file) {
    Workload workload = read_workload(paths_[file], options_);
    for (const std::string& note : workload.notes) tell(note);
    select_rows(workload.rows, options_);
    // With no --chip, the first row says which chip is being fitted.
    if (!shared_.has("chip") && workload.rows[0].options.has("chip")) {
      shared_.set("chip", *workload.rows[0].options.text("chip"));
      chip_ = located(workload.rows[0].place, [&] { return chip_file(shared_); });
      choose_parameters();
    }
    const size_t before = samples_.size();
    for (const Row& row : workload.rows) {
      if (!row.error.empty()) fail("{}: {}", row.place, row.error);
      if (row.measured_us && in_family(row)) samples_.push_back({row, file});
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

  // The reports of every sample at the first point, then at the second, and so on.
  std::vector<Report> simulate(const std::vector<Sample>& samples, const std::vector<Point>& points) {
    const double started = progress_.seconds();
    std::vector<Report> reports(samples.size() * points.size());
    const auto run = [&](size_t job) {
      Row row = samples[job % samples.size()].row;
      for (size_t i = 0; i < parameters_.size(); ++i)
        row.options.set("set", parameters_[i].name + "=" + value_text(points[job / samples.size()][i]));
      return run_row(row, shared_);
    };
    run_on_workers(reports.size(), thread_count(options_), run, [&](size_t job, Report report) {
      if (report.status() != "ok")
        fail("{}", report.has_error() ? report.error()
                                      : samples[job % samples.size()].row.place + ": " + failure_of(report));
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
    std::vector<std::string> lines = options_.has("update") ? split(read_text(*options_.text("update")), "\n")
                                                            : std::vector<std::string>();
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const std::string& name = parameters_[i].name;
      const std::string value = value_text(best[i]);
      if (value == value_text(initial[i])) continue;  // no row bears on it
      summary_ += fmt::format("{:<26}{:>9} -> {}\n", name, parameters_[i].value, value);
      chip_.set(name, value, "fitted");
      const auto line =
          std::ranges::find_if(lines, [&](const std::string& old) { return old.starts_with(name + ":"); });
      (line == lines.end() ? *lines.emplace(lines.end() - (lines.empty() ? 0 : 1)) : *line) =
          fmt::format("{}: {}  # fitted", name, value);
    }
    chip_.set("calibration", fmt::format("{} measured rows", samples_.size()), "");
    return options_.has("update") ? join(lines, "\n") : chip_.text();
  }

  const std::vector<std::string>& paths_;
  const Options& options_;
  Options shared_;
  ChipFile chip_;
  double budget_, seconds_per_point_ = 0;
  std::vector<FreeParameter> parameters_;
  std::vector<Sample> samples_;
  Progress progress_{"calibrating"};
  std::string summary_;
};

}  // namespace

Calibration calibrate_verb(const std::vector<std::string>& workload_paths, const Options& options) {
  check_output_paths(options);
  if (options.has("update")) read_text(*options.text("update"));
  Calibration calibration = Calibrator(workload_paths, options).run();
  write_views(calibration.fitted, "calibration", options);
  if (const auto path = options.has("update") ? options.text("update") : options.text("out"))
    write_file(*path, calibration.chip_text);
  return calibration;
}

}  // namespace cubesim
