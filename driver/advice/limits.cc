#include "driver/advice/limits.h"

#include <algorithm>

#include "traces/critical_path.h"
#include "traces/time_split.h"

namespace cubesim {
namespace {

// Where two are level, the one with more of the critical path is the likelier.
constexpr double kTieBreak = 0.01;

double own_work(const Report& report, const std::string& pipe) {
  return path_share(report, pipe, name_of(Doing::kWork)) + path_share(report, pipe, name_of(Doing::kIssue));
}

double held_up(const Report& report, const std::string& pipe) {
  double share = 0;
  for (const Doing doing : {Doing::kHbmQueue, Doing::kL2Queue, Doing::kSharedLines})
    share += path_share(report, pipe, name_of(doing));
  return share;
}

void add_pipe(const Report& report, Pipe pipe, bool vector, const std::string& bound,
              const std::string& title, std::vector<Limit>& limits) {
  int64_t busiest = 0;
  for (const pb::CoreReport& core : report.per_core()) {
    if (core.has_vector() == vector) busiest = std::max(busiest, count_in(core.busy_cycles(), name_of(pipe)));
  }
  if (busiest == 0) return;
  const std::string key = pipe_key(pipe, vector);
  limits.push_back({.bound = bound,
                    .title = title,
                    .pipe = key,
                    .field = name_of(pipe) + "_speed",
                    .path = own_work(report, key),
                    .busy = static_cast<double>(busiest) / static_cast<double>(report.cycles())});
}

void add_memory(const Report& report, std::vector<Limit>& limits) {
  const auto add_tier = [&](const std::string& name, const std::string& title, Doing queue) {
    const pb::PathReport& tier = *std::ranges::find(report.paths(), name, &pb::PathReport::name);
    if (tier.bytes() == 0) return;
    limits.push_back({.bound = name,
                      .title = title,
                      .field = name + "_gbps",
                      .path = path_share(report, "", name_of(queue)),
                      .busy = tier.busy_ratio()});
  };
  add_tier("hbm", "HBM", Doing::kHbmQueue);
  add_tier("l2", "L2", Doing::kL2Queue);
  if (const double share = path_share(report, "", name_of(Doing::kSharedLines)); share > 0) {
    limits.push_back({.bound = "shared_lines",
                      .title = "L2's lines that several cores read at once",
                      .field = "shared_line_cycles",
                      .factor = 0.5,
                      .path = share});
  }
}

// How busy `part` would still be if `faster` were no hindrance. Latency overlaps, and so keeps nothing busy.
double still_busy(const Limit& part, const Limit& faster, const Report& report) {
  if (part.pipe.empty()) return part.busy;
  const double queued = held_up(report, part.pipe);
  const double latency = path_share(report, part.pipe, name_of(Doing::kLatency));
  if (queued + latency == 0) return part.busy;
  return part.busy * (part.path + (faster.pipe.empty() ? 0 : queued)) / (part.path + queued + latency);
}

// What would leave the critical path if nothing else came in its place.
double saving_of(const Limit& limit, const std::vector<Limit>& limits, const Report& report) {
  // Turns at a line can only shorten until the port sets the pace.
  if (limit.bound == "shared_lines") return limit.path / 3;
  double transfers = held_up(report, "");
  double fullest_tier = 0;
  for (const Limit& other : limits) {
    if (other.pipe.empty()) fullest_tier = std::max(fullest_tier, other.busy);
    if (!other.pipe.empty() && held_up(report, other.pipe) > 0) transfers += other.path;
  }
  // A queue goes altogether, unless it is most of the transfers.
  if (limit.pipe.empty()) return std::min(limit.path, transfers / 2);
  // The cores load in bursts, which can only speed up until they fill a tier.
  if (limit.pipe.ends_with("mte2")) return limit.path * (1 - std::clamp(fullest_tier / limit.busy, 0.5, 1.0));
  return limit.path / 2;
}

// The run stays as long as the busiest of the other parts.
double gain_of(const Limit& limit, const std::vector<Limit>& limits, const Report& report) {
  double floor = 0;
  for (const Limit& other : limits) {
    if (other.field != limit.field) floor = std::max(floor, still_busy(other, limit, report));
  }
  return std::min(saving_of(limit, limits, report), 1 - floor);
}

}  // namespace

double path_share(const Report& report, const std::string& pipe, const std::string& doing) {
  int64_t cycles = 0;
  for (const pb::PathStep& step : report.critical_path()) {
    if ((pipe.empty() || step.pipe() == pipe) && (doing.empty() || step.doing() == doing))
      cycles += step.cycles();
  }
  return report.cycles() > 0 ? static_cast<double>(cycles) / static_cast<double>(report.cycles()) : 0;
}

std::vector<Limit> limits_of(const Report& report) {
  std::vector<Limit> limits;
  add_pipe(report, Pipe::kCube, false, "cube", "the cube", limits);
  add_pipe(report, Pipe::kMte2, false, "gm_to_l1", "MTE2, GM to L1", limits);
  add_pipe(report, Pipe::kMte1, false, "mte1", "MTE1, L1 to L0", limits);
  add_pipe(report, Pipe::kFixpipe, false, "fixpipe", "the fixpipe", limits);
  add_pipe(report, Pipe::kMte3, false, "mte3", "MTE3, out of L1", limits);
  add_pipe(report, Pipe::kScalar, false, "scalar", "the scalar unit", limits);
  add_pipe(report, Pipe::kVector, true, "vector", "the vector unit", limits);
  add_pipe(report, Pipe::kMte2, true, "gm_to_ub", "MTE2, GM to UB", limits);
  add_pipe(report, Pipe::kMte3, true, "mte3", "MTE3, out of UB", limits);
  add_pipe(report, Pipe::kScalar, true, "scalar", "the vector cores' scalar unit", limits);
  add_memory(report, limits);
  for (Limit& limit : limits) limit.gain = gain_of(limit, limits, report);
  std::ranges::stable_sort(limits, std::greater(),
                           [](const Limit& limit) { return limit.gain + kTieBreak * limit.path; });
  return limits;
}

}  // namespace cubesim
