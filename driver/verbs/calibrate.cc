// Gathers the measured rows of one family of chips, fits and cross-validates, and writes the chip's file.
#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "driver/calibration/fitter.h"
#include "driver/calibration/roofline.h"
#include "driver/calibration/score.h"
#include "driver/launch/outputs.h"
#include "driver/verbs/verbs.h"

namespace cubesim {
namespace {

// More would cost time and teach a fit little.
constexpr size_t kMostRowsOfAFile = 48;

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
        file_to_update_(output_request(options).update) {
    shared_.set("timing-only", "1");
    shared_.set("threads", "1");
    choose_parameters();
    for (size_t file = 0; file < paths.size(); ++file) add_samples(file, workloads[file]);
    if (samples_.empty())
      fail("no row has a measured_us for {}'s family; add that column, or name the rows' chip with --chip",
           chip_.chip().name);
    for (Sample& sample : samples_) {
      sample.job = located(sample.row.place, [&] { return job_of(sample.row, shared_); });
      all_.push_back(&sample);
    }
    fitter_.emplace(parameters_, host_request(options).thread_count(), request_.budget.to_calibrate);
    if (file_to_update_) lines_ = split(read_text(*file_to_update_), "\n");
  }

  Calibration run() {
    const auto folds =
        static_cast<size_t>(request_.folds ? request_.folds->at_most(std::ssize(samples_)) : 0);
    const Point start = request_.from_priors ? fitter_->priors() : fitter_->present();
    const Samples fitted = thinned(all_, kMostRowsOfAFile);
    if (fitted.size() < all_.size())
      tell(fmt::format("a fit takes at most {} rows of each file, evenly spaced; the errors are those of all",
                       kMostRowsOfAFile));
    if (!request_.from_priors)
      summary_ = errors_by_file("before", predict(all_, fitted, start, start), paths_);
    const std::vector<size_t> fold_of = folds > 0 ? assign_folds(samples_, folds) : std::vector<size_t>();
    const Point best = fitter_->fit_to(fitted, start, 1.0 / static_cast<double>(folds + 1));
    std::vector<Prediction> predictions = predict(all_, fitted, start, best);
    summary_ += errors_by_file("fitted", predictions, paths_);
    if (folds > 0) predictions = cross_validate(fold_of, folds);
    set_parameters(best);
    std::vector<Report> reports;
    std::ranges::transform(predictions, std::back_inserter(reports), &Prediction::report);
    return {file_to_update_ ? join(lines_, "\n") : chip_.text(), summary_, summarise(std::move(reports))};
  }

 private:
  // The roofline is fitted to `training`, as the model was from `start`. It needs only those runs' sizes.
  std::vector<Prediction> predict(const Samples& samples, const Samples& training, const Point& start,
                                  const Point& point) {
    const std::vector<Report> trained = fitter_->simulate(training, start);
    std::vector<const Report*> rows;
    rows.reserve(trained.size());
    for (const Report& report : trained) rows.push_back(&report);
    const Roofline roofline(rows, weights_of(training));
    const std::vector<Report> reports = fitter_->simulate(samples, point);
    std::vector<Prediction> predictions;
    for (size_t i = 0; i < samples.size(); ++i)
      predictions.push_back({samples[i], reports[i], roofline.time_us(reports[i])});
    return predictions;
  }

  // Each fold starts from the priors, because the chip's present values may have been fitted to its rows.
  std::vector<Prediction> cross_validate(const std::vector<size_t>& fold_of, size_t folds) {
    std::vector<Prediction> held_out;
    for (size_t fold = 0; fold < folds; ++fold) {
      Samples training;
      Samples testing;
      for (size_t i = 0; i < samples_.size(); ++i)
        (fold_of[i] == fold ? testing : training).push_back(all_[i]);
      training = thinned(training, kMostRowsOfAFile);
      const double share_of_budget = static_cast<double>(fold + 2) / static_cast<double>(folds + 1);
      const Point point = fitter_->fit_to(training, fitter_->priors(), share_of_budget);
      for (Prediction& one : predict(testing, training, fitter_->priors(), point)) {
        one.fold = fold;
        held_out.push_back(std::move(one));
      }
    }
    std::ranges::sort(held_out, {}, &Prediction::sample);
    summary_ += errors_by_file("by fold", held_out, paths_) + coverage_of(held_out);
    for (const auto& [kind, by_default_schedule] : {std::pair("kernel", false), std::pair("library", true)}) {
      const std::optional<TimeRange> range = range_of(held_out, by_default_schedule);
      if (!range) continue;
      set_field(fmt::format("{}_time_low", kind), fmt::format("{:.3g}", range->low), "cross-validated");
      set_field(fmt::format("{}_time_high", kind), fmt::format("{:.3g}", range->high), "cross-validated");
    }
    return held_out;
  }

  void choose_parameters() {
    parameters_ = chip_.free_parameters();
    if (!request_.fit) {
      std::erase_if(parameters_, [](const FreeParameter& parameter) { return parameter.on_request; });
      return;
    }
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

  void set_field(const std::string& name, const std::string& value, const std::string& provenance) {
    chip_.set(name, value, provenance);
    set_line(lines_, name, fmt::format("{}: {}  # {}", name, value, provenance));
  }

  void set_parameters(const Point& best) {
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const FreeParameter& parameter = parameters_[i];
      const std::string value = Fitter::value_text(best[i]);
      if (!fitter_->bears_on_rows(i) || to_real(value) == parameter.value) continue;
      const bool on_bound = to_real(value) <= parameter.least || to_real(value) >= parameter.most;
      summary_ += fmt::format("{:<26}{:>9} -> {}{}\n", parameter.name, parameter.value, value,
                              on_bound ? "  (on its bound: the rows have a cause that the model lacks)" : "");
      set_field(parameter.name, value, "fitted");
    }
    const std::string calibration = fmt::format("{} measured rows", samples_.size());
    chip_.set("calibration", calibration, "");
    // Only the chip's own file says so: a base may serve chips that were not measured.
    std::error_code ignored;
    if (file_to_update_ && !chip_.paths().empty() &&
        std::filesystem::equivalent(*file_to_update_, chip_.paths().front(), ignored))
      set_line(lines_, "calibration", fmt::format("calibration: \"{}\"", calibration));
  }

  const std::vector<std::string>& paths_;
  Options shared_;
  ChipFile chip_;
  SearchRequest request_;
  WorkloadRequest workload_request_;
  std::optional<std::string> file_to_update_;
  std::vector<std::string> lines_;  // of that file
  std::vector<FreeParameter> parameters_;
  std::vector<Sample> samples_;
  Samples all_;
  std::optional<Fitter> fitter_;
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
