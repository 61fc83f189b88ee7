#include "traces/json.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/error.h"
#include "base/text.h"
#include "traces/views/views.h"

namespace cubesim {

std::string to_json(const google::protobuf::Message& message, int indent) {
  return dump(json_of(message), indent) + "\n";
}

void write_json(const pb::Sweep& sweep, OutputFile& file) {
  const auto nested = [](const google::protobuf::Message& message, const char* line_start) {
    return boost::replace_all_copy(dump(json_of(message), 1), "\n", line_start);
  };
  file.write(fmt::format("{{\n \"version\": {},\n \"rows\": [", sweep.version()));
  for (int row = 0; row < sweep.rows_size(); ++row)
    file.write((row == 0 ? "\n  " : ",\n  ") + nested(sweep.rows(row), "\n  "));
  file.write(fmt::format("\n ],\n \"summary\": {}\n}}\n", nested(sweep.summary(), "\n ")));
}

std::optional<double> number_at(const Report& report, const std::string& key) {
  Json value = json_of(report);
  for (const std::string& part : split(key, ".")) {
    if (!value.is_object() || !value.contains(part)) return std::nullopt;
    value = Json(value[part]);
  }
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

}  // namespace cubesim
