// A sweep, as a terminal shows it.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "traces/totals.h"
#include "traces/views/views.h"
#include "traces/views/words.h"

namespace cubesim {
namespace {

constexpr size_t kMostNotes = 12;
constexpr size_t kWidestName = 72;
constexpr int kMostSkippedTypes = 8;

// The varied fields, as the first columns after a name.
class PointColumns {
 public:
  explicit PointColumns(const pb::Summary& summary) {
    for (const std::string& field : summary.varied()) {
      size_t width = field.size();
      for (const pb::Point& point : summary.points())
        width = std::max(width, point.values().at(field).size());
      columns_.emplace_back(field, std::min(width, kWidestName));
    }
  }

  std::string header() const {
    std::string text;
    for (const auto& [field, width] : columns_) text += fmt::format("{:>{}}  ", field, width);
    return text;
  }

  std::string cells(const google::protobuf::Map<std::string, std::string>& values) const {
    std::string text;
    for (const auto& [field, width] : columns_) text += fmt::format("{:>{}}  ", values.at(field), width);
    return text;
  }

 private:
  std::vector<std::pair<std::string, size_t>> columns_;
};

std::string ended(const std::string& line) { return line.substr(0, line.find_last_not_of(' ') + 1) + "\n"; }

std::string row_table(const pb::Sweep& sweep) {
  const pb::Summary& summary = sweep.summary();
  const PointColumns varied(summary);
  size_t width = 4;
  bool has_counts = false;
  for (const Report& row : sweep.rows()) {
    width = std::clamp(name_without_point(row, summary).size(), width, kWidestName);
    has_counts |= row.has_count() && row.count() != 1;
  }
  std::string text = ended(fmt::format(
      "{:<{}}  {}{:<8}{:<12}{:>12}{:>12}{}{:>9}{:>6}  {:<16}{}", "name", width, varied.header(), "status",
      "values", "cycles", "us", has_counts ? fmt::format("{:>8}{:>13}", "count", "total us") : "", "TFLOPS",
      "cube", "bound by", summary.has_measured_rows() ? " measured   error" : ""));
  for (const Report& row : sweep.rows()) {
    std::string line = fmt::format("{:<{}}  {}{:<8}{:<12}", name_without_point(row, summary), width,
                                   varied.cells(row.point()), verdict_word(row), values_word(row));
    if (row.has_cycles()) {
      line += fmt::format("{:>12}{:>12.2f}", row.cycles(), row.time_us());
      if (has_counts) line += fmt::format(" {:>7} {:>12.2f}", row.count(), counted_us(row));
      line +=
          fmt::format("{:>9.2f}{:>6}  {:<16}", row.tflops(), percent(busy_ratio(row, "cube")), row.bound());
    }
    if (row.has_time_error())
      line += fmt::format("{:>9.2f}{:>+7.1f}%", row.measured_us(), 100 * row.time_error());
    text += ended(line);
    if (summary.has_profile() && !row.ratio_errors().empty())
      text += "    " + ratios_beside_measured(row) + "\n";
    if (status_of(row) == Status::kFailed) text += "    " + failure_of(row) + "\n";
  }
  return text;
}

// Each distinct note once, with the first row that has it.
std::string notes_of_rows(const pb::Sweep& sweep) {
  std::vector<std::pair<std::string, std::string>> notes_and_rows;
  std::map<std::string, int64_t> counts;
  for (const Report& row : sweep.rows()) {
    for (const std::string& note : row.notes()) {
      if (++counts[note] == 1 && notes_and_rows.size() < kMostNotes)
        notes_and_rows.emplace_back(note, row.name());
    }
  }
  std::string text;
  for (const auto& [note, row] : notes_and_rows) {
    const int64_t others = counts[note] - 1;
    text +=
        fmt::format("note on {}{}: {}\n", row, others > 0 ? fmt::format(" and {} more", others) : "", note);
  }
  if (counts.size() > kMostNotes)
    text += fmt::format("and {} more notes; --json has them all\n", counts.size() - kMostNotes);
  return text.empty() ? "" : "\n" + text;
}

std::string totals_of(const pb::Summary& summary) {
  if (summary.over_alternatives()) return "Each point has its own total.";
  return fmt::format("In all {:.2f} us, {:.4g} TFLOPS, {} from HBM.", summary.time_us(), summary.tflops(),
                     size_text(Bytes(count_in(summary.traffic(), "hbm_read"))));
}

// In the order of a forward pass.
std::vector<std::string> layer_kinds(const pb::Sweep& sweep) {
  std::vector<std::string> kinds;
  for (const Report& row : sweep.rows()) {
    if (row.has_layer() && std::ranges::count(kinds, row.layer()) == 0) kinds.push_back(row.layer());
  }
  return kinds;
}

std::string point_table(const pb::Sweep& sweep) {
  const pb::Summary& summary = sweep.summary();
  if (summary.points().empty()) return "";
  const PointColumns varied(summary);
  const std::vector<std::string> kinds = layer_kinds(sweep);
  const auto width_of = [](const std::string& kind) { return std::max<size_t>(kind.size() + 3, 11); };
  std::string text = fmt::format("\n{}{:>12}{:>9}{:>12}", varied.header(), "total us", "TFLOPS", "from HBM");
  for (const std::string& kind : kinds) text += fmt::format("  {:>{}}", kind + " us", width_of(kind));
  text += "\n";
  for (const pb::Point& point : summary.points()) {
    text += fmt::format("{}{:>12.2f}{:>9.2f}{:>12}", varied.cells(point.values()), point.time_us(),
                        point.tflops(), size_text(Bytes(count_in(point.traffic(), "hbm_read"))));
    const auto& times = point.time_us_by_layer();
    for (const std::string& kind : kinds)
      text += fmt::format("  {:>{}.2f}", times.contains(kind) ? times.at(kind) : 0, width_of(kind));
    if (point.ok() < point.rows())
      text += fmt::format("  only {} of its {} rows are ok", point.ok(), point.rows());
    text += "\n";
  }
  return text;
}

std::string errors_text(const pb::Summary& summary) {
  std::string text;
  if (summary.has_measured_rows()) {
    text +=
        fmt::format("Error against {} measured rows: mean {:.1f}%, median {:.1f}%, worst {:.1f}% ({}).\n",
                    summary.measured_rows(), 100 * summary.mean_abs_error(), 100 * summary.median_abs_error(),
                    100 * summary.worst_abs_error(), summary.worst_row());
    text += fmt::format("{} of them fall in their range.", summary.rows_in_range());
    if (summary.has_roofline_mean_abs_error())
      text += fmt::format(" A roofline fitted to them is off by {:.1f}%.",
                          100 * summary.roofline_mean_abs_error());
    text += "\n";
  }
  if (summary.has_mean_abs_ratio_error())
    text += fmt::format("Pipe ratios are off by {:.3f} on average.\n", summary.mean_abs_ratio_error());
  return text;
}

std::string profile_text(const pb::Profile& profile) {
  std::string text = fmt::format(
      "\nThe products are {} of the profile's {} tasks, and {:.1f}% of its time: {:.2f} of {:.2f} us.\n",
      profile.product_tasks(), profile.tasks(), 100 * profile.share(), profile.product_time_us(),
      profile.time_us());
  if (!profile.skipped().empty())
    text += fmt::format("{:<32}{:>8}{:>13}{:>8}  why\n", "skipped", "tasks", "us", "share");
  for (int i = 0; i < std::min(profile.skipped_size(), kMostSkippedTypes); ++i) {
    const pb::Profile::Skipped& skipped = profile.skipped(i);
    text += fmt::format("{:<32}{:>8}{:>13.2f}{:>7.1f}%  {}\n", skipped.type(), skipped.tasks(),
                        skipped.time_us(), 100 * skipped.time_us() / profile.time_us(), skipped.reason());
  }
  if (profile.skipped_size() > kMostSkippedTypes)
    text +=
        fmt::format("and {} more types; --json has them all\n", profile.skipped_size() - kMostSkippedTypes);
  return text;
}

std::string gains_text(const pb::Profile& profile) {
  if (profile.gains().empty()) return "\nNo schedule that was tried is predicted to beat a measured time.\n";
  std::string text = "\nA tuned schedule is predicted to beat the measured time by most in:\n";
  for (const pb::Profile::Gain& gain : profile.gains()) {
    text += fmt::format("{}: {:.2f} us against {:.2f}, which saves {:.2f} us in all\n", gain.name(),
                        gain.tuned_us(), gain.measured_us(), gain.saved_us());
    if (gain.has_schedule()) text += "    " + gain.schedule() + "\n";
  }
  return text + (profile.fits_chip()
                     ? "A gain within the model's error may not be real.\n"
                     : "The chip is not the profile's, so these gains may come from the chip.\n");
}

}  // namespace

std::string sweep_text(const pb::Sweep& sweep) {
  const pb::Summary& summary = sweep.summary();
  std::string text = row_table(sweep) + notes_of_rows(sweep) + point_table(sweep);
  text += fmt::format("\n{} row(s): {} ok, {} failed, {} refused; values were compared in {}. {}\n",
                      summary.rows(), summary.ok(), summary.failed(), summary.errors(), summary.compared(),
                      totals_of(summary));
  text += errors_text(summary);
  for (const std::string& note : summary.notes()) text += note + "\n";
  if (summary.has_profile()) text += profile_text(summary.profile());
  if (summary.profile().has_fits_chip()) text += gains_text(summary.profile());
  return text;
}

}  // namespace cubesim
