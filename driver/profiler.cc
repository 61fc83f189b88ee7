#include "driver/profiler.h"

#include <filesystem>

#include "base/text.h"
#include "driver/advice.h"
#include "driver/progress.h"
#include "isa/text/program_pb.h"
#include "isa/text/tile_text.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

constexpr int64_t kTraceEvents = 1'000'000;
// At some 16 bytes each, these keep the page to a couple of megabytes.
constexpr int64_t kPageEvents = 120'000;

Window window_of(const Options& options, int cores) {
  Window window{.most_events = options.integer("trace-limit", 1, INT64_MAX).value_or(kTraceEvents)};
  for (const std::string& part :
       options.has("trace-cores") ? split(*options.text("trace-cores"), ",") : std::vector<std::string>()) {
    const std::vector<std::string> ends = split(part, "-");
    const int64_t first = to_integer(ends.front()).value_or(-1);
    const int64_t last = to_integer(ends.back()).value_or(-1);
    if (ends.size() > 2 || first < 0 || last < first || last >= cores)
      fail("--trace-cores has '{}'; give cores from 0 to {}, as in 0,2-5", part, cores - 1);
    for (int64_t core = first; core <= last; ++core) window.cores.insert(static_cast<int>(core));
  }
  if (const auto text = options.text("trace-window")) {
    const std::vector<std::string> ends = split(*text, ":");
    window.begin = Cycles(ends.front().empty() ? 0 : to_integer(ends.front()).value_or(-1));
    if (!ends.back().empty()) window.end = Cycles(to_integer(ends.back()).value_or(-1));
    if (ends.size() != 2 || window.begin < Cycles() || window.end < window.begin)
      fail("--trace-window is '{}'; give two cycle counts, as in 1000:5000", *text);
  }
  return window;
}

}  // namespace

Profiler::Profiler(const Setup& setup, const Options& options, Launch& launch)
    : setup_(setup),
      program_(*launch.program),
      time_(setup.chip, launch),
      traffic_(setup.chip, launch),
      critical_path_(setup.chip, launch) {
  launch.listeners.insert(launch.listeners.end(), {&time_, &traffic_, &critical_path_});
  Window window = window_of(options, setup.chip.cores);
  if (options.has("trace"))
    launch.listeners.push_back(&trace_.emplace(*options.text("trace"), setup.chip, program_, window));
  if (window.cores.empty()) window.cores = {0, 1};
  window.most_events = kPageEvents;
  if (options.has("html")) launch.listeners.push_back(&timeline_.emplace(window));
}

Finished Profiler::finish(const Outcome& outcome, std::optional<double> flops) {
  const Chip& chip = setup_.chip;
  Finished finished{.source = program_.source, .timeline = timeline_ ? timeline_->json() : ""};
  Report& report = finished.report;
  report.set_version(kReportVersion);
  report.set_operation(program_.file);
  report.set_program(program_.file);
  report.set_chip(chip.name);
  report.set_calibrated(!chip.calibration.empty());
  report.set_clock_mhz(chip.clock_mhz);
  report.set_chip_cores(chip.cores);
  report.set_schedule("");
  report.set_sync(std::ranges::any_of(program_.kernels, &Kernel::inferred_sync) ? "inferred"
                  : setup_.values                                               ? "checked"
                                                                                : "unchecked");
  report.set_cycles(outcome.cycles.count());
  report.set_launch_us(setup_.launch_us);
  report.set_time_us(chip.microseconds(outcome.cycles) + setup_.launch_us);
  report.set_flops(flops ? static_cast<int64_t>(*flops) : traffic_.flops());
  report.set_tflops(report.time_us() > 0 ? static_cast<double>(report.flops()) / report.time_us() / 1e6 : 0);
  report.set_peak_tflops(traffic_.peak_flops_per_cycle() * chip.clock_mhz / 1e6);
  time_.add_to(report);
  traffic_.add_to(report);
  critical_path_.add_to(report);
  for (const Finding& finding : outcome.findings) {
    pb::Finding& entry = *report.add_findings();
    entry.set_kind(finding.kind);
    entry.set_severity(finding.severity == Severity::kError ? "error" : "warning");
    entry.mutable_lines()->Add(finding.lines.begin(), finding.lines.end());
    entry.set_message(finding.message);
    entry.set_count(finding.count);
  }
  add_verdict(report, chip, outcome.finished);
  if (const std::string cut = trace_ ? trace_->finish() : ""; !cut.empty()) report.add_notes(cut);
  return finished;
}

Finished profile(const Setup& setup, const Options& options, Launch& launch, std::optional<double> flops) {
  Profiler profiler(setup, options, launch);
  Progress progress("simulating");
  launch.progress = [&](double fraction) { progress.show(fraction); };
  return profiler.finish(simulate(setup.chip, launch), flops);
}

void write_views(const Finished& finished, const Options& options) {
  if (options.has("html"))
    write_file(*options.text("html"), report_html(finished.report, finished.source, finished.timeline));
  if (const auto folder = options.text("msprof")) {
    std::error_code ignored;  // writing the files says what is wrong
    std::filesystem::create_directories(*folder, ignored);
    for (const auto& [name, text] : msprof_files(finished.report)) write_file(*folder + "/" + name, text);
  }
  if (options.has("json")) write_file(*options.text("json"), to_json(finished.report));
}

void emit_program(const Program& program, const Options& options) {
  const auto path = options.text("emit");
  if (!path) return;
  write_file(*path, extension_of(*path) == ".pb"            ? encode_program(program)
                    : extension_of(program.file) == ".tile" ? program.source
                                                            : print_tile(program));
}

}  // namespace cubesim
