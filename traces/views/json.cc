#include "traces/json.h"

#include "base/text.h"
#include "traces/views/views.h"

namespace cubesim {

std::string to_json(const google::protobuf::Message& message, int indent) {
  return dump(json_of(message), indent) + "\n";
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
