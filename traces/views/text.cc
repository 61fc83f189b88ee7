// The reports that a terminal shows.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "traces/views/views.h"
#include "traces/views/words.h"

namespace cubesim {
namespace {

constexpr int kMostFindings = 12;
constexpr size_t kLongestQuote = 150;
constexpr int kBarWidth = 20, kLabelWidth = 10;

std::string check_line(const Report& report) {
  std::string values = report.sync() == "unchecked" ? "timing only: values and hazards were not checked"
                                                    : "values were not compared";
  if (const auto& check = report.verification(); report.has_verification()) {
    values = check.passed() ? fmt::format("{} values match (largest error {:.3g})", check.compared(),
                                          check.max_abs_error())
                            : fmt::format("{} of {} values are WRONG: {}", check.mismatches(),
                                          check.compared(), check.first_mismatch());
    if (check.has_inconclusive()) values = "INCONCLUSIVE: " + check.inconclusive();
  }
  if (!report.findings().empty()) values += fmt::format("; {} finding(s)", report.findings_size());
  if (report.findings().empty() && report.sync() == "checked") values += "; no hazards";
  return report.sync() == "inferred" ? values + "; sync was inferred, not checked" : values;
}

// It mostly runs ahead of the pipes and waits for room in their queues, which says nothing.
bool is_scalar_unit_of_note(const Report& report, const pb::PipeReport& unit) {
  return report.bound() == "scalar" || (!unit.waits().empty() && unit.waits(0).has_on_core());
}

std::string line_of(const pb::PipeReport::Wait& wait, const Report& report) {
  if (!wait.has_file() || wait.file() == report.program()) return fmt::format("line {}", wait.line());
  return fmt::format("{}:{}", wait.file().substr(wait.file().rfind('/') + 1), wait.line());
}

std::string pipe_table(const Report& report) {
  std::string text = fmt::format("\n{:<14}{:>5}  {:<{}}  waits most for\n", "pipe", "busy",
                                 "while cores had work", kBarWidth);
  for (const std::string name : {"mte2", "mte1", "cube", "fixpipe", "mte3", "scalar", "vector_mte2", "vector",
                                 "vector_mte3", "vector_scalar"}) {
    if (!report.pipes().contains(name) || report.pipes().at(name).cores() == 0) continue;
    const pb::PipeReport& pipe = report.pipes().at(name);
    if (name.ends_with("scalar") && !is_scalar_unit_of_note(report, pipe)) continue;
    const auto filled = static_cast<size_t>(std::lround(pipe.busy_ratio() * kBarWidth));
    const std::string wait =
        pipe.waits().empty()
            ? ""
            : fmt::format("{} at {} ({})", awaited(pipe.waits(0)), line_of(pipe.waits(0), report),
                          percent(static_cast<double>(pipe.waits(0).cycles()) /
                                  static_cast<double>(report.cycles() * pipe.cores())));
    text += trim(fmt::format("{:<14}{:>5}  {:.<{}}  {}", name, percent(pipe.busy_ratio()),
                             std::string(filled, '#'), kBarWidth, wait)) +
            "\n";
  }
  return text;
}

std::string path_table(const Report& report) {
  std::string text = fmt::format("\n{:<14}{:>11}{:>9}{:>9}\n", "path", "bytes", "GB/s", "of peak");
  for (const pb::PathReport& path : report.paths()) {
    if (path.bytes() == 0) continue;
    text += fmt::format(
        "{:<14}{:>11}{:>9.0f}{:>9}{}\n", path.name(), size_text(Bytes(path.bytes())), path.gbps(),
        percent(path.gbps() / path.peak_gbps()),
        path.name() == "l2" ? fmt::format("  {} of reads hit", percent(report.l2_hit_rate())) : "");
  }
  std::vector<std::string> reads;
  for (const pb::TensorReport& tensor : report.tensors()) {
    if ((tensor.l1_read() == 0 && (tensor.gm_read() == 0 || report.flops() > 0)) || reads.size() == 4)
      continue;
    reads.push_back(fmt::format("{} {:.3g}/{:.3g}/{:.3g}", tensor.name(), tensor.hbm_reads(),
                                tensor.gm_reads(), tensor.l1_reads()));
  }
  return reads.empty() ? text : text + fmt::format("times read from HBM/L2/L1: {}\n", join(reads));
}

std::string launch_table(const Report& chain) {
  size_t width = 6;
  for (const Report& launch : chain.launches()) width = std::clamp<size_t>(launch.name().size(), width, 40);
  std::string text =
      fmt::format("\n{:>4} {:<{}}  {:<6}{:>6}{:>6}{:>12}{:>10}{:>7}{:>8}  {}\n", "", "launch", width,
                  "status", "tasks", "cores", "cycles", "us", "share", "L2 hits", "bound by");
  int number = 0;
  for (const Report& launch : chain.launches()) {
    text +=
        fmt::format("{:>4} {:<{}}  {:<6}{:>6}{:>6}{:>12}{:>10.2f}{:>7}{:>8}  {}\n", ++number, launch.name(),
                    width, verdict_word(launch), launch.tasks(), launch.cores_used(), launch.cycles(),
                    launch.time_us(), percent(chain.time_us() > 0 ? launch.time_us() / chain.time_us() : 0),
                    percent(launch.l2_hit_rate()), launch.bound());
  }
  return text;
}

std::string sentence_by_line(std::string text) {
  for (size_t stop = text.find(". "); stop != std::string::npos; stop = text.find(". ", stop + 1))
    text.replace(stop + 1, 1, "\n" + std::string(kLabelWidth, ' '));
  return text;
}

std::string gain_text(double time_us, const Report& report) {
  return fmt::format("{:>10.2f}{:>+7}%", time_us, std::lround(100 * (time_us / report.time_us() - 1)));
}

std::string what_if_table(const Report& report, const std::string& changed_by, const std::string& title) {
  std::string rows;
  for (const pb::WhatIf& entry : report.what_if()) {
    if (entry.changed_by() != changed_by) continue;
    // A schedule's flags are long, and those of a chip's change only repeat the run's own.
    std::string flags = entry.flags();
    if (!report.schedule().empty() && flags.ends_with(" " + report.schedule()))
      flags.replace(flags.size() - report.schedule().size(), std::string::npos, "and this schedule");
    rows +=
        fmt::format("{}  {}{}{}\n", gain_text(entry.time_us(), report), entry.is_bound() ? "at best, " : "",
                    entry.change(), flags.empty() ? "" : " (" + flags + ")");
  }
  return rows.empty() ? "" : fmt::format("\n{:>10}{:>8}  {}\n{}", "us", "time", title, rows);
}

// But for those that the verdict or the changes show.
std::string needless_waits_text(const Report& report) {
  std::string text;
  for (const pb::NeedlessWait& wait : report.needless_waits()) {
    const bool is_shown = std::ranges::count(report.what_if(), wait.advice(), &pb::WhatIf::change) > 0 ||
                          report.verdict().find(wait.advice()) != std::string::npos;
    if (is_shown) continue;
    text += fmt::format("{:>18}  {}\n", wait.has_time_us() ? gain_text(wait.time_us(), report) : "not timed",
                        wait.advice());
  }
  return text.empty() ? "" : fmt::format("\n{:>10}{:>8}  other waits that can go\n{}", "us", "time", text);
}

const std::string& source_of(const pb::Finding& finding, const Sources& sources) {
  const bool of_a_launch = finding.has_launch() && finding.launch() < std::ssize(sources.launches);
  return of_a_launch ? sources.launches[finding.launch()] : sources.program;
}

// Each line of C++ with its file, and then the calls that led to it.
std::string quote_with_callers(const pb::Place& place, const CxxSources& sources) {
  const auto quote = [&](std::string_view lead, const std::string& file, int line) {
    const auto text = sources.files.find(file);
    return fmt::format(
        "  {}{}:{} | {}\n", lead, file, line,
        text == sources.files.end() ? "" : nth_line(text->second, line).substr(0, kLongestQuote));
  };
  std::string text = quote("  ", place.file(), place.line());
  for (const pb::Place::Caller& caller : place.callers())
    text += quote("    from ", caller.file(), caller.line());
  return text;
}

std::string findings_text(const Report& report, const Sources& sources) {
  std::string text;
  for (int i = 0; i < std::min(report.findings_size(), kMostFindings); ++i) {
    const pb::Finding& finding = report.findings(i);
    const std::vector<std::string> lines = split(source_of(finding, sources), "\n");
    text +=
        fmt::format("{}: {}: {}{}{}\n  {}\n", place_of(finding, report), finding.severity(), finding.kind(),
                    finding.count() > 1 ? fmt::format(" ({} times)", finding.count()) : "",
                    finding.has_launch() ? fmt::format(", in launch {}", finding.launch() + 1) : "",
                    join(split(finding.message(), "\n"), "\n  "));
    for (const pb::Place& place : finding.places()) {
      if (sources.cxx.files.contains(place.file())) {
        text += quote_with_callers(place, sources.cxx);
      } else if (place.line() >= 1 && place.line() <= std::ssize(lines)) {
        text += fmt::format("  {:>5} | {}\n", place.line(), lines[place.line() - 1].substr(0, kLongestQuote));
      }
    }
    if (finding.has_trial()) text += fmt::format("  {}\n", finding.trial());
    for (const pb::Edit& edit : finding.cure())
      text += fmt::format("    {:<22}{}\n", instruction_for(edit) + ":", edit.text());
  }
  if (report.findings_size() > kMostFindings)
    text +=
        fmt::format("and {} more findings; --json has them all\n", report.findings_size() - kMostFindings);
  return text;
}

}  // namespace

std::string report_text(const Report& report, const Sources& sources) {
  std::string text = fmt::format("{}  {} on {} ({})\n", verdict_word(report), report.operation(),
                                 report.chip(), report.calibrated() ? "calibrated" : "not calibrated");
  const auto row = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<{}}{}\n", label, kLabelWidth, value);
  };
  row("check", check_line(report));
  if (const pb::Quantisation& lost = report.quantisation(); lost.has_output_relative_rms()) {
    std::string line = fmt::format("{:.3g} relative RMS, against the exact product of the operands as given",
                                   lost.output_relative_rms());
    if (lost.input_non_finite() + lost.output_non_finite() > 0)
      line += fmt::format("; not finite: {} of their values and {} of the result's", lost.input_non_finite(),
                          lost.output_non_finite());
    row("rounding", line);
  }
  row("time", fmt::format("{:.2f} us: {} cycles at {:g} MHz on {} of {} cores, plus {:.2f} us of launch",
                          report.time_us(), report.cycles(), report.clock_mhz(), report.cores_used(),
                          report.chip_cores(), report.launch_us()));
  if (report.time_range_us_size() == 2) {
    row("range", fmt::format("{:.2f} to {:.2f} us, for four measurements in five", report.time_range_us(0),
                             report.time_range_us(1)));
  }
  if (report.peak_tflops() > 0)
    row("rate", fmt::format("{:.4g} TFLOPS, {} of the peak of {:.4g}", report.tflops(),
                            percent(report.tflops() / report.peak_tflops()), report.peak_tflops()));
  if (report.vector_elements() > 0)
    row("vector", fmt::format("{:.4g} G elements a second, on {} vector core(s)",
                              static_cast<double>(report.vector_elements()) / report.time_us() / 1000,
                              report.vector_cores_used()));
  row("verdict", sentence_by_line(report.verdict()));
  if (!report.schedule().empty()) row("schedule", report.schedule());
  if (report.has_pypto_schedule()) row("PyPTO", report.pypto_schedule());
  if (report.has_catlass_schedule()) row("CATLASS", report.catlass_schedule());
  for (const std::string& note : report.notes()) row("note", note);
  if (!report.launches().empty()) text += launch_table(report);
  text += pipe_table(report) + path_table(report);
  text += what_if_table(report, "user", "what you can change") + needless_waits_text(report) +
          what_if_table(report, "chip", "what only another chip could");
  return report.findings().empty() ? text : text + "\n" + findings_text(report, sources);
}

}  // namespace cubesim
