#include <cmath>
#include <set>

#include "base/error.h"
#include "traces/json.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

constexpr size_t kMostChanges = 40;
// Detail by line or by core, which does not line up between two programs.
const std::set<std::string> kSkipped = {"lines", "per_core", "critical_path", "waits",
                                        "paths", "version",  "name",          "notes"};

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

}  // namespace

std::string diff_text(const std::string& before_path, const std::string& after_path) {
  Values before = read_values(before_path);
  Values after = read_values(after_path);
  for (const auto& entry : after) before.try_emplace(entry.first);
  std::string headline;
  std::string words;
  std::multimap<double, std::string, std::greater<>> changes;
  for (const auto& [key, old] : before) {
    const Json& now = after[key];
    if (old == now) continue;
    const bool numbers = old.is_number() && now.is_number();
    if (old.is_string() || now.is_string() || old.is_array()) {
      words += fmt::format("{}\n  - {}\n  + {}\n", key, shown(old), shown(now));
      continue;
    }
    const double from = numbers ? old.get<double>() : 0;
    const double to = numbers ? now.get<double>() : 0;
    const std::string line =
        fmt::format("{:<40} {:>14} -> {:<14} {}\n", key, shown(old), shown(now),
                    from != 0 ? fmt::format("{:+.1f}%", 100 * (to - from) / std::abs(from)) : "");
    if (key == "time_us" || key == "cycles" || key == "summary.time_us") {
      headline += line;
    } else {
      changes.emplace(numbers ? std::abs(to - from) / std::max(std::abs(from), std::abs(to)) : 0, line);
    }
  }
  std::string text = headline.empty() ? "" : headline + "\n";
  size_t listed = 0;
  for (auto change = changes.begin(); change != changes.end() && listed < kMostChanges; ++change, ++listed)
    text += change->second;
  if (listed < changes.size()) text += fmt::format("and {} smaller changes\n", changes.size() - listed);
  if (!words.empty()) text += "\n" + words;
  return text.empty() ? "no differences\n" : text;
}

}  // namespace cubesim
