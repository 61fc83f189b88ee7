#include "driver/workloads/sweep_rows.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "driver/workloads/gains.h"
#include "driver/workloads/job.h"
#include "traces/totals.h"

namespace cubesim {
namespace {

struct VariedField {
  std::string name;
  std::vector<std::string> values;
};

// A field or a value that is given twice would count twice in its point's total.
std::vector<VariedField> varied_fields(const std::vector<Assignment>& assignments) {
  std::vector<VariedField> fields;
  std::set<std::pair<std::string, std::string>> seen;
  for (const auto& [name, list] : assignments) {
    auto field = std::ranges::find(fields, name, &VariedField::name);
    if (field == fields.end()) field = fields.insert(field, {.name = name});
    for (const std::string& value : split(list, ",")) {
      if (seen.emplace(name, value).second) field->values.push_back(value);
    }
  }
  return fields;
}

Options chip_change(const std::string& field, const std::string& value) {
  if (field == "tokens" || field == "tp") fail("--vary takes a chip's field, or `chip`; use --{}", field);
  Options change;
  if (field == "chip") {
    change.set("chip", value);
  } else {
    change.set("set", fmt::format("{}={}", field, value));
  }
  located("--vary", [&] { chip_file(chip_request(change)); });
  return change;
}

std::vector<Row> crossed(const std::vector<Row>& rows, const VariedField& field, int64_t max_rows) {
  if (std::ssize(rows) * std::ssize(field.values) > max_rows)
    fail("--vary {} makes more rows than the limit of {}; vary less, or raise --max-rows", field.name,
         max_rows);
  std::vector<Options> changes;
  changes.reserve(field.values.size());
  for (const std::string& value : field.values) changes.push_back(chip_change(field.name, value));
  std::vector<Row> all;
  for (const Row& row : rows) {
    for (size_t i = 0; i < changes.size(); ++i) {
      all.push_back(row);
      all.back().add_to_point(field.name, field.values[i]);
      all.back().options.overlay(changes[i]);
    }
  }
  return all;
}

// For each row, the first that has the same options. What another library's file describes is not compared.
std::vector<size_t> first_alike(const std::vector<Row>& rows) {
  const auto by_options = [](const Row* one, const Row* other) {
    return std::tie(one->options.values(), one->ignored_flags) <
           std::tie(other->options.values(), other->ignored_flags);
  };
  std::map<const Row*, size_t, decltype(by_options)> first_with;
  std::vector<size_t> firsts(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const bool stands_alone = rows[i].translate || !rows[i].error.empty();
    firsts[i] = stands_alone ? i : first_with.try_emplace(&rows[i], i).first->second;
  }
  return firsts;
}

}  // namespace

Workload read_sweep(const std::string& path, const WorkloadRequest& request) {
  Workload workload = read_workload(path, request);
  for (const VariedField& field : varied_fields(request.vary)) {
    workload.rows = crossed(workload.rows, field, request.max_rows);
    workload.summary.add_varied(field.name);
    if (field.values.size() > 1) workload.summary.set_over_alternatives(true);
  }
  return workload;
}

std::vector<size_t> rows_to_simulate(const std::vector<Row>& rows) {
  std::vector<size_t> distinct;
  const std::vector<size_t> firsts = first_alike(rows);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (firsts[i] == i) distinct.push_back(i);
  }
  return distinct;
}

pb::Sweep finish_sweep(const Workload& workload, std::map<size_t, Report> reports, const Options& shared,
                       int processes) {
  const std::vector<Row>& rows = workload.rows;
  const std::vector<size_t> firsts = first_alike(rows);
  std::vector<Report> all(rows.size());
  // Backwards, so that a report is given up only once its copies are made.
  for (size_t i = rows.size(); i-- > 0;) {
    const auto found = reports.find(firsts[i]);
    if (found == reports.end()) fail("the workload changed while it ran; run it again");
    all[i] = report_for(rows[i], found->second, rows[firsts[i]]);
    if (firsts[i] == i) reports.erase(found);
  }
  pb::Sweep sweep = summarise(std::move(all));
  sweep.mutable_summary()->MergeFrom(workload.summary);
  add_points(sweep);
  // Only one chip can be held against a profile.
  if (sweep.summary().profile().has_fits_chip()) add_gains(rows, shared, processes, sweep);
  return sweep;
}

}  // namespace cubesim
