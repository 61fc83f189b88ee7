#include "driver/launch/profiler.h"

#include <algorithm>

#include "driver/advice/confidence.h"
#include "driver/launch/report_findings.h"
#include "traces/critical_path.h"

namespace cubesim {
namespace {

// At some 11 bytes each, these keep the page to about three megabytes.
constexpr int64_t kPageEvents = 250'000;

Window window_of(const ViewRequest& views, int cores) {
  Window window{
      .begin = views.trace_window.begin, .end = views.trace_window.end, .most_events = views.trace_limit};
  for (const CoreRange& range : views.trace_cores) {
    if (!range.well_formed || range.last >= cores)
      fail("--trace-cores has '{}'; give cores from 0 to {}, as in 0,2-5", range.spelling, cores - 1);
    for (int64_t core = range.first; core <= range.last; ++core) window.cores.insert(static_cast<int>(core));
  }
  return window;
}

const char* sync_of(const Program& program, const Setup& setup) {
  if (std::ranges::any_of(program.kernels, &Kernel::inferred_sync)) return "inferred";
  return setup.values ? "checked" : "unchecked";
}

}  // namespace

Profiler::Profiler(const Setup& setup, const ViewRequest& views, const Program& program, Launch& launch)
    : setup_(setup),
      program_(program),
      launch_us_(setup.launch_us(launch)),
      time_(setup.chip, launch),
      traffic_(setup.chip, launch),
      gm_use_(launch) {
  launch.finds_critical_path = true;
  launch.listeners.insert(launch.listeners.end(), {&time_, &traffic_, &gm_use_});
  Window window = window_of(views, setup.chip.cores);
  if (views.files.trace)
    launch.listeners.push_back(&trace_.emplace(*views.files.trace, setup.chip, program_.source, window));
  window.most_events = kPageEvents;
  if (views.files.html) launch.listeners.push_back(&timeline_.emplace(setup.chip, window));
  launch.in_time_order = trace_ || timeline_;
}

void Profiler::begin_part(const std::string& title, const std::string& source, Cycles start) {
  if (trace_) trace_->begin_launch(title, source, start);
}

void Profiler::end_part(Cycles end) {
  if (trace_) trace_->end_launch(end);
}

Finished Profiler::finish(const Outcome& outcome, std::optional<double> flops, Author author) {
  const Chip& chip = setup_.chip;
  Finished finished{
      .source = program_.source, .timeline = timeline_ ? timeline_->json() : "", .hung = !outcome.finished};
  Report& report = finished.report;
  report.set_version(kReportVersion);
  report.set_operation(program_.file);
  report.set_program(program_.file);
  report.set_chip(chip.name);
  report.set_calibrated(!chip.calibration.empty());
  report.set_clock_mhz(chip.clock_mhz);
  report.set_chip_cores(chip.cores);
  report.set_schedule("");
  report.set_sync(sync_of(program_, setup_));
  report.set_cycles(outcome.cycles.count());
  report.set_launch_us(launch_us_);
  report.set_time_us(chip.microseconds(outcome.cycles) + launch_us_);
  report.set_flops(flops ? static_cast<int64_t>(*flops) : traffic_.flops());
  report.set_tflops(report.time_us() > 0 ? static_cast<double>(report.flops()) / report.time_us() / 1e6 : 0);
  report.set_peak_tflops(traffic_.peak_flops_per_cycle() * chip.clock_mhz / 1e6);
  time_.add_to(report);
  traffic_.add_to(report);
  gm_use_.add_to(report);
  add_critical_path(outcome.critical_path, report);
  add_findings(report, outcome);
  if (author == Author::kUser && !time_.saw_work()) add_idle_warning(report, program_);
  add_verdict(report, chip, outcome.finished, author);
  if (outcome.finished) {
    set_time_range(report, chip.timing.kernel_range);
    note_doubts(report);
  }
  if (trace_) {
    const std::string left_out = trace_->finish();
    if (!left_out.empty()) report.add_notes(left_out);
  }
  return finished;
}

}  // namespace cubesim
