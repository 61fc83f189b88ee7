#include "driver/workloads/baseline.h"

#include <algorithm>
#include <cmath>

#include "driver/workloads/judge.h"
#include "models/chip_file.h"
#include "traces/json.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

const std::vector<std::string> kCosts = {"cycles", "traffic.gm_to_l1", "traffic.hbm_read",
                                         "traffic.l0c_to_gm"};

// A matmul's workspace comes and goes with its schedule, so only a program's stores count.
std::map<std::string, int64_t> work_of(const Report& run, const Row& row) {
  std::map<std::string, int64_t> work = {{"flops", run.flops()}};
  for (const pb::TensorReport& tensor : run.tensors()) {
    if (row.options.has("program") && tensor.written() > 0)
      work["bytes written to " + tensor.name()] = std::min(tensor.written(), tensor.size());
  }
  return work;
}

bool has_values(const Report& run) { return !run.fingerprint().outputs().empty(); }

Baseline::Record record_from(const Json& entry, int version) {
  Baseline::Record record;
  if (version == 1) {
    entry.get_to(record.costs);
    return record;
  }
  if (entry.contains("timing_model")) record.timing_model = entry["timing_model"].get<int>();
  if (entry.contains("chip")) entry["chip"].get_to(record.chip);
  entry.at("costs").get_to(record.costs);
  entry.at("work").get_to(record.work);
  entry.at("outputs").get_to(record.outputs);
  return record;
}

Json json_from(const Baseline::Record& record) {
  Json entry = Json::object();
  if (record.timing_model) entry.update({{"timing_model", *record.timing_model}, {"chip", record.chip}});
  entry["costs"] = Json::object();
  for (const auto& [key, cost] : record.costs) {
    const bool whole = cost == std::trunc(cost) && std::abs(cost) < 0x1p63;
    entry["costs"][key] = whole ? Json(static_cast<int64_t>(cost)) : Json(cost);
  }
  entry["work"] = record.work;
  entry["outputs"] = record.outputs;
  return entry;
}

// Why a difference may be none of the kernel's doing; empty if the same model ran it.
std::string other_cause(const Baseline::Record& record, const pb::Fingerprint& now) {
  if (!record.timing_model) return "the baseline is from an earlier cubesim, whose timing may differ";
  if (*record.timing_model != now.timing_model()) {
    return fmt::format("the baseline was made with timing model {}, and this cubesim has {}",
                       *record.timing_model, now.timing_model());
  }
  if (record.chip != now.chip()) return "the chip's fields are not those with which the baseline was made";
  return "";
}

class Comparison {
 public:
  Comparison(const Baseline::Record& record, const Report& run, const Row& row, Report& verdict)
      : record_(record),
        run_(run),
        row_(row),
        verdict_(verdict),
        other_cause_(other_cause(record, run.fingerprint())) {}

  void costs(double tolerance) {
    for (const auto& [key, cost] : record_.costs) {
      const double value = number_for(run_, key, row_);
      const double most = cost * (1 + tolerance);
      if (!check_bounds(verdict_, "baseline", {.key = key, .most = most}, value))
        miss("budget", fmt::format("{} is {}, over the baseline's limit of {:.10g}", key, value, most));
    }
  }

  // With no tolerance: one step dropped from a long loop is a small share of it.
  void work() {
    std::map<std::string, int64_t> now = work_of(run_, row_);
    for (const auto& [what, amount] : record_.work) {
      const Budget bounds{.key = what, .least = static_cast<double>(amount)};
      if (check_bounds(verdict_, "baseline", bounds, static_cast<double>(now[what]))) continue;
      add_miss(verdict_, "baseline",
               fmt::format(
                   "the case does less work: {} fell from {} to {}; if that is meant, use --update-baseline",
                   what, amount, now[what]));
    }
  }

  void outputs() {
    if (record_.outputs.empty()) {
      if (has_values(run_) && !has_spoilt_values(run_))
        verdict_.add_notes("the baseline has no digest of the outputs; --update-baseline adds one");
      return;
    }
    if (!has_values(run_)) {
      verdict_.add_notes("the outputs were not checked against the baseline, as this run computed none");
      return;
    }
    // Another model may choose a schedule that sums in another order, and a matmul has its reference.
    const bool may_differ =
        !other_cause_.empty() && !row_.options.has("program") && run_.verification().passed();
    const auto& now = run_.fingerprint().outputs();
    for (const auto& [name, digest] : record_.outputs) {
      const bool same = now.contains(name) && now.at(name) == digest;
      add_demand(verdict_, "baseline", fmt::format("the same values of '{}'", name)).set_met(same);
      if (same) continue;
      const std::string change = fmt::format("the values of '{}' are not those of the baseline", name);
      if (may_differ) {
        verdict_.add_notes(fmt::format("{}, but match the reference; {}", change, other_cause_));
      } else {
        miss("baseline", change);
      }
    }
  }

 private:
  void miss(const std::string& kind, const std::string& what) {
    const std::string excuse =
        other_cause_.empty() ? "" : fmt::format(", but {}, so the kernel may not be the cause", other_cause_);
    add_miss(verdict_, kind, fmt::format("{}{}; --update-baseline accepts the change", what, excuse));
  }

  const Baseline::Record& record_;
  const Report& run_;
  const Row& row_;
  Report& verdict_;
  std::string other_cause_;
};

}  // namespace

Baseline Baseline::read(const std::string& path) {
  const Json json = read_json(path);
  Baseline baseline;
  try {
    const int version = json.at("version").get<int>();
    if (version < 1 || version > kBaselineVersion)
      fail("{}: this cubesim reads baselines up to version {}, not {}; upgrade cubesim", path,
           kBaselineVersion, version);
    for (const auto& [name, entry] : json.at("cases").get_ref<const Json::object_t&>())
      baseline.cases_[name] = record_from(entry, version);
  } catch (const Json::exception& error) {
    fail("{} is not a baseline ({}); remove it and use --update-baseline", path, error.what());
  }
  return baseline;
}

void Baseline::write(const std::string& path) const {
  std::map<std::string, Json> cases;
  for (const auto& [name, record] : cases_) cases[name] = json_from(record);
  write_file(path, dump({{"version", kBaselineVersion}, {"cases", cases}}, 1) + "\n");
}

void Baseline::record(const Report& run, const Row& row) {
  Baseline::Record& record = cases_[row.name];
  const pb::Fingerprint& fingerprint = run.fingerprint();
  record.timing_model = fingerprint.timing_model();
  record.chip = fingerprint.chip();
  for (const std::string& key : kCosts) record.costs[key] = number_for(run, key, row);
  record.work = work_of(run, row);
  // What a race leaves depends on the timing. A timing-only run leaves the digests as they were.
  if (has_spoilt_values(run)) {
    record.outputs.clear();
  } else if (has_values(run)) {
    record.outputs = {fingerprint.outputs().begin(), fingerprint.outputs().end()};
  }
}

void Baseline::judge(const Report& run, const Row& row, double tolerance, Report& verdict) const {
  const auto record = cases_.find(row.name);
  if (record == cases_.end()) {
    add_miss(verdict, "budget", "the baseline has no such case; add it with --update-baseline");
    return;
  }
  // Each miss goes in front, so the likeliest cause is last.
  Comparison comparison(record->second, run, row, verdict);
  comparison.costs(tolerance);
  comparison.outputs();
  comparison.work();
}

std::vector<std::string> Baseline::names() const {
  std::vector<std::string> names;
  names.reserve(cases_.size());
  for (const auto& [name, record] : cases_) names.push_back(name);
  return names;
}

}  // namespace cubesim
