// Words and figures that several views share.
#pragma once

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "traces/report.h"

namespace cubesim {

inline std::string verdict_word(const Report& report) {
  return std::array{"PASS", "FAIL", "ERROR"}[exit_code(report)];
}
inline std::string percent(double fraction) { return fmt::format("{:.0f}%", 100 * fraction); }

inline std::optional<double> measured_ratio(const Report& row, const std::string& pipe) {
  if (!row.ratio_errors().contains(pipe)) return std::nullopt;
  return profiler_ratio(row, pipe) - row.ratio_errors().at(pipe);
}

// Both as the profiler counts them. Empty if no ratio was measured.
inline std::string ratios_beside_measured(const Report& row) {
  std::vector<std::string> parts;
  for (const char* pipe : {"mte2", "mte1", "cube", "fixpipe"}) {
    if (const auto measured = measured_ratio(row, pipe))
      parts.push_back(
          fmt::format("{} {} ({})", pipe, percent(profiler_ratio(row, pipe)), percent(*measured)));
  }
  return parts.empty() ? "" : "busy (measured): " + join(parts);
}

}  // namespace cubesim
