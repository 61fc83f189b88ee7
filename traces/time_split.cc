#include "traces/time_split.h"

namespace cubesim {
namespace {

constexpr int kMostWaitsListed = 8;

}  // namespace

std::string pipe_key(Pipe pipe, bool on_vector_core) {
  return (on_vector_core && pipe != Pipe::kVector ? "vector_" : "") + name_of(pipe);
}

TimeSplit::TimeSplit(const Chip& chip, const Launch& launch)
    : chip_(chip),
      cores_per_group_(chip.cores_per_group()),
      cores_(static_cast<size_t>(launch.groups_on(chip)) * chip.cores_per_group()) {}

inline TimeSplit::LineTime& TimeSplit::entry(int line, Pipe pipe, bool vector) {
  const uint32_t place = line < std::ssize(places_) ? places_[line][pipe == Pipe::kScalar ? 0 : 1] : 0;
  if (place != 0 && lines_[place - 1].pipe == pipe && lines_[place - 1].vector == vector)
    return lines_[place - 1];
  return find_or_add(line, pipe, vector);
}

// Rare: the line is new, or has several operations.
TimeSplit::LineTime& TimeSplit::find_or_add(int line, Pipe pipe, bool vector) {
  if (line >= std::ssize(places_)) places_.resize(line + 1);
  uint32_t& place = places_[line][pipe == Pipe::kScalar ? 0 : 1];
  auto found = place == 0 ? lines_.end() : std::ranges::find_if(lines_, [&](const LineTime& one) {
    return one.line == line && one.pipe == pipe && one.vector == vector;
  });
  if (found == lines_.end()) found = lines_.insert(found, {line, pipe, vector});
  place = static_cast<uint32_t>(found - lines_.begin() + 1);
  return *found;
}

void TimeSplit::on(const Executed& event) {
  PipeTime& pipe = cores_[event.core.index].pipes[event.op.pipe];
  const Cycles busy = std::max(event.done - std::max(event.start.time, pipe.counted), Cycles());
  pipe.busy += busy;
  pipe.counted = std::max(pipe.counted, event.done);
  LineTime& line = entry(event.op.line(), event.op.pipe, event.core.is_vector());
  ++line.count;
  line.busy += busy;
  line.bytes += event.op.out().size();
}

void TimeSplit::on(const Waited& event) {
  PipeTime& pipe = cores_[event.core.index].pipes[event.pipe];
  const Cycles waiting = event.until - std::max(event.since, pipe.counted);
  if (waiting <= Cycles()) return;
  pipe.waiting += waiting;
  pipe.counted = event.until;
  if (event.pipe == Pipe::kFixpipe && event.stall == Stall::kUnderUnitFlag)
    cores_[event.core.index].under_unit_flag += waiting;
  Whose whose = event.from_core % cores_per_group_ == 0 ? Whose::kCubeCore : Whose::kVectorCore;
  if (event.from_core == event.core.index) whose = Whose::kOwn;
  entry(event.site.place.line, event.pipe, event.core.is_vector()).waiting[whose][event.from_pipe] += waiting;
}

void TimeSplit::on(const BlockEnded& event) {
  CoreTime& core = cores_[event.core.index];
  core.id = event.core;
  core.used = true;
  core.active += event.end.time - event.start;
  core.pipes[Pipe::kScalar].busy += event.scalar_busy;
}

bool TimeSplit::saw_work() const {
  return std::ranges::any_of(lines_, [](const LineTime& line) { return line.count > 0; });
}

void TimeSplit::add_pipes(Report& report, bool vector) const {
  for (const Pipe pipe : kEveryPipe) {
    if (!has_pipe(vector ? CoreKind::kVector : CoreKind::kCube, pipe)) continue;
    PipeTime total;
    Cycles active;
    Cycles under_unit_flag;
    int cores = 0;
    for (const CoreTime& core : cores_) {
      if (!core.used || core.id.is_vector() != vector) continue;
      total.busy += core.pipes[pipe].busy;
      total.waiting += core.pipes[pipe].waiting;
      active += core.active;
      if (pipe == Pipe::kFixpipe) under_unit_flag += core.under_unit_flag;
      ++cores;
    }
    if (vector && cores == 0) return;
    // A cube core seldom stores through this pipe.
    if (!vector && pipe == Pipe::kMte3 && total.busy == Cycles()) continue;
    pb::PipeReport& out = (*report.mutable_pipes())[pipe_key(pipe, vector)];
    out.set_busy_ratio(active > Cycles() ? total.busy.real() / active.real() : 0);
    // The profiler's clock runs while a core starts up, and it takes a waiting fixpipe for a busy one.
    const Cycles on_its_clock =
        active + chip_.cycles_in(std::max(report.launch_us() - chip_.timing.dispatch_us, 0.0)) * cores;
    out.set_profiler_ratio(active > Cycles() ? (total.busy + under_unit_flag).real() / on_its_clock.real()
                                             : 0);
    out.set_busy_cycles(total.busy.count());
    out.set_waiting_cycles(total.waiting.count());
    out.set_idle_cycles(report.cycles() * cores - (total.busy + total.waiting).count());
    out.set_cores(cores);
  }
}

Cycles TimeSplit::add_waits(pb::PipeReport& pipe, const LineTime& line, Whose whose) {
  Cycles total;
  for (const Pipe from : kEveryPipe) {
    const Cycles cycles = line.waiting[whose][from];
    if (cycles == Cycles()) continue;
    total += cycles;
    pb::PipeReport::Wait& wait = *pipe.add_waits();
    wait.set_for_pipe(name_of(from));
    wait.set_line(line.line);
    wait.set_cycles(cycles.count());
    if (whose != Whose::kOwn)
      wait.set_on_core(name_of(whose == Whose::kCubeCore ? CoreKind::kCube : CoreKind::kVector));
  }
  return total;
}

void TimeSplit::add_lines(Report& report) const {
  std::vector<LineTime> lines = lines_;
  std::ranges::stable_sort(lines, std::less(), &LineTime::line);
  for (const LineTime& line : lines) {
    const std::string key = pipe_key(line.pipe, line.vector);
    if (!report.pipes().contains(key)) continue;
    pb::PipeReport& pipe = report.mutable_pipes()->at(key);
    const Cycles own = add_waits(pipe, line, Whose::kOwn);
    const Cycles for_cube_cores = add_waits(pipe, line, Whose::kCubeCore);
    const Cycles for_other_cores = for_cube_cores + add_waits(pipe, line, Whose::kVectorCore);
    const Cycles waiting = own + for_other_cores;
    // The scalar unit's stalls on a full queue say nothing about the line that met them.
    if (line.line == 0 || (line.pipe == Pipe::kScalar && line.count == 0 && for_other_cores == Cycles()))
      continue;
    pb::LineReport& out = *report.add_lines();
    out.set_line(line.line);
    out.set_pipe(key);
    out.set_count(line.count);
    out.set_busy_cycles(line.busy.count());
    out.set_waiting_cycles(waiting.count());
    out.set_bytes(line.bytes.count());
  }
  for (auto& [key, pipe] : *report.mutable_pipes()) {
    auto& waits = *pipe.mutable_waits();
    std::stable_sort(waits.begin(), waits.end(),
                     [](const auto& a, const auto& b) { return a.cycles() > b.cycles(); });
    if (waits.size() > kMostWaitsListed)
      waits.DeleteSubrange(kMostWaitsListed, waits.size() - kMostWaitsListed);
  }
}

void TimeSplit::add_to(Report& report) const {
  add_pipes(report, false);
  add_pipes(report, true);
  add_lines(report);
  int groups = 0;
  for (const CoreTime& core : cores_) {
    if (!core.used) continue;
    groups = core.id.group + 1;
    pb::CoreReport& out = *report.add_per_core();
    out.set_core(core.id.group);
    if (core.id.is_vector()) {
      out.set_vector(core.id.vector);
      report.set_vector_cores_used(report.vector_cores_used() + 1);
    }
    out.set_cycles(core.active.count());
    if (core.under_unit_flag > Cycles()) out.set_unit_flag_cycles(core.under_unit_flag.count());
    for (size_t pipe = 0; pipe < kPipes; ++pipe) {
      if (core.pipes[pipe].busy > Cycles())
        (*out.mutable_busy_cycles())[kPipeNames[pipe]] = core.pipes[pipe].busy.count();
    }
  }
  report.set_cores_used(groups);
}

}  // namespace cubesim
