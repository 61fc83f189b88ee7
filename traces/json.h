#pragma once

#include <nlohmann/json.hpp>

#include "traces/report.h"

namespace cubesim {

using Json = nlohmann::ordered_json;

// Protobuf's own printer would quote the 64-bit integers.
Json json_of(const google::protobuf::Message& message);
// A varied field's value is kept as it was typed, and most are numbers.
Json number_or_text(const std::string& text);
std::string dump(const Json& json, int indent = -1);
// With U+FFFD for any bytes that are not UTF-8.
std::string as_utf8(const std::string& text);
Json read_json(const std::string& path);

}  // namespace cubesim
