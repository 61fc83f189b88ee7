// Words that the text of a run and the text of a sweep share.
#pragma once

#include <array>

#include "base/error.h"
#include "traces/report.h"

namespace cubesim {

inline std::string verdict_word(const Report& report) {
  return std::array{"PASS", "FAIL", "ERROR"}[exit_code(report)];
}
inline std::string percent(double fraction) { return fmt::format("{:.0f}%", 100 * fraction); }

}  // namespace cubesim
