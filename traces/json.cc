#include "traces/json.h"

#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/lexer.h"
#include "base/text.h"

namespace cubesim {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// An `index` of -1 is for a field that is not repeated.
Json value_of(const Message& message, const FieldDescriptor* field, int index) {
  const auto& fields = *message.GetReflection();
  const bool single = index < 0;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return single ? fields.GetInt32(message, field) : fields.GetRepeatedInt32(message, field, index);
    case FieldDescriptor::CPPTYPE_INT64:
      return single ? fields.GetInt64(message, field) : fields.GetRepeatedInt64(message, field, index);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return single ? fields.GetDouble(message, field) : fields.GetRepeatedDouble(message, field, index);
    case FieldDescriptor::CPPTYPE_BOOL: return fields.GetBool(message, field);
    case FieldDescriptor::CPPTYPE_STRING:
      return single ? fields.GetString(message, field) : fields.GetRepeatedString(message, field, index);
    default:
      return json_of(single ? fields.GetMessage(message, field)
                            : fields.GetRepeatedMessage(message, field, index));
  }
}

}  // namespace

Json number_or_text(const std::string& text) {
  if (const auto whole = to_integer(text)) return *whole;
  const auto real = to_real(text);
  return real && std::isfinite(*real) ? Json(*real) : Json(text);
}

Json json_of(const Message& message) {
  const auto& fields = *message.GetReflection();
  Json object = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (!field->is_repeated()) {
      if (fields.HasField(message, field)) object[field->name()] = value_of(message, field, -1);
      continue;
    }
    // Only a chain's report has this list.
    if (field->name() == "launches" && fields.FieldSize(message, field) == 0) continue;
    // Only a row of a sweep that varies something has this map.
    if (field->name() == "point" && fields.FieldSize(message, field) == 0) continue;
    // Only a case of a suite has this list.
    if (field->name() == "demands" && fields.FieldSize(message, field) == 0) continue;
    Json list = Json::array();
    for (int index = 0; index < fields.FieldSize(message, field); ++index)
      list.push_back(value_of(message, field, index));
    if (!field->is_map()) {
      object[field->name()] = std::move(list);
      continue;
    }
    std::map<std::string, Json> sorted;
    for (Json& entry : list) sorted[entry["key"]] = std::move(entry["value"]);
    if (field->name() == "point" || field->name() == "values") {
      for (auto& entry : sorted) entry.second = number_or_text(entry.second);
    }
    object[field->name()] = sorted;
  }
  return object;
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string as_utf8(const std::string& text) { return Json::parse(dump(text)); }

Json read_json(const std::string& path) {
  std::ifstream stream = open_input(path);
  try {
    return Json::parse(stream, [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > kMaxNesting)
        fail("{}: it nests past the limit of {}; is it a file that cubesim wrote?", path, kMaxNesting);
      return true;
    });
  } catch (const Json::exception& error) {
    fail("{}: this is not whole JSON ({}); write it again", path, error.what());
  }
}

}  // namespace cubesim
