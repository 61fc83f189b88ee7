#include "driver/api/result.h"

#include "traces/views/views.h"

namespace cubesim {

Result result_of(const Finished& finished) {
  const Report& report = finished.report;
  Result result{.ok = is_ok(report),
                .cycles = report.cycles(),
                .time_us = report.time_us(),
                .json = to_json(report),
                .text = report_text(report, finished.sources())};
  for (const auto& [name, tensor] : finished.outputs) {
    result.outputs[name] = {std::string(name_of(tensor->type())),
                            tensor->shape(),
                            {tensor->bytes().begin(), tensor->bytes().end()}};
  }
  return result;
}

}  // namespace cubesim
