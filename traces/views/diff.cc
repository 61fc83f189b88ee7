#include "traces/views/diff.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "traces/report.h"

namespace cubesim {
namespace {

constexpr size_t kMostChanges = 40;
// Detail by line or by core, which does not line up between two programs.
const std::set<std::string> kSkipped = {"lines",   "per_core",       "critical_path", "waits",
                                        "paths",   "version",        "name",          "notes",
                                        "what_if", "needless_waits", "demands"};

using Values = std::map<std::string, Json>;

void flatten(const Json& json, const std::string& path, Values& values) {
  if (json.is_object()) {
    for (const auto& [key, value] : json.items()) {
      if (!kSkipped.contains(key))
        flatten(value, path.empty() ? key : fmt::format("{}.{}", path, key), values);
    }
  } else if (path.ends_with("findings") && json.is_array()) {
    values[path] = json.size();
  } else if (json.is_array() && !json.empty() && json[0].is_object()) {
    std::map<std::string, int> seen;
    for (const Json& entry : json) {
      std::string name =
          entry.contains("name") && entry["name"].is_string() ? entry["name"].get<std::string>() : "";
      if (const int count = ++seen[name]; count > 1) name += fmt::format("#{}", count);
      flatten(entry, fmt::format("{}.{}", path, name), values);
    }
  } else {
    values[path] = json;
  }
}

Values read_values(const std::string& path) {
  const Json json = read_json(path);
  if (!json.is_object() || !(json.contains("status") || json.contains("rows")))
    fail("{}: this is not a cubesim report; write one with --json", path);
  if (json.contains("version") && json["version"] > kReportVersion)
    fail("{}: this cubesim reads reports of version {}; upgrade cubesim", path, kReportVersion);
  Values values;
  flatten(json, "", values);
  return values;
}

std::string shown(const Json& value) {
  if (value.is_null()) return "-";
  return value.is_number_float() ? fmt::format("{:.5g}", value.get<double>()) : dump(value);
}

bool is_numeric(const Change& change) { return change.before.is_number() && change.after.is_number(); }

// From 0 to 1 for figures of one sign, whichever way they moved.
double size_of(const Change& change) {
  if (!is_numeric(change)) return 0;
  const auto from = change.before.get<double>();
  const auto to = change.after.get<double>();
  return std::abs(to - from) / std::max(std::abs(from), std::abs(to));
}

std::string figure_line(const Change& change) {
  std::string growth;
  if (is_numeric(change) && change.before != 0) {
    const auto from = change.before.get<double>();
    growth = fmt::format("{:+.1f}%", 100 * (change.after.get<double>() - from) / std::abs(from));
  }
  return fmt::format("{:<40} {:>14} -> {:<14} {}\n", change.key, shown(change.before), shown(change.after),
                     growth);
}

}  // namespace

Difference difference_of(const std::string& before_path, const std::string& after_path) {
  Difference difference{.before = {before_path, read_values(before_path)},
                        .after = {after_path, read_values(after_path)}};
  for (const auto& entry : difference.after.values) difference.before.values.try_emplace(entry.first);
  for (const auto& [key, old] : difference.before.values) {
    const Json& now = difference.after.values[key];
    if (old == now) continue;
    if (old.is_string() || now.is_string() || old.is_array()) {
      difference.words.push_back({key, old, now});
    } else if (key == "time_us" || key == "cycles" || key == "summary.time_us") {
      difference.times.push_back({key, old, now});
    } else {
      difference.figures.push_back({key, old, now});
    }
  }
  std::ranges::stable_sort(difference.figures, std::greater(), size_of);
  return difference;
}

std::string diff_text(const Difference& difference) {
  std::string text;
  for (const Change& change : difference.times) text += figure_line(change);
  if (!text.empty()) text += "\n";
  const size_t listed = std::min(difference.figures.size(), kMostChanges);
  for (size_t i = 0; i < listed; ++i) text += figure_line(difference.figures[i]);
  if (listed < difference.figures.size())
    text += fmt::format("and {} smaller changes\n", difference.figures.size() - listed);
  if (!difference.words.empty()) text += "\n";
  for (const Change& change : difference.words)
    text += fmt::format("{}\n  - {}\n  + {}\n", change.key, shown(change.before), shown(change.after));
  return text.empty() ? "no differences\n" : text;
}

}  // namespace cubesim
