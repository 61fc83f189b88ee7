#pragma once

#include <nlohmann/json.hpp>

#include "traces/report.h"

namespace cubesim {

using Json = nlohmann::ordered_json;

// Protobuf's own printer would quote the 64-bit integers.
Json json_of(const google::protobuf::Message& message);
std::string dump(const Json& json, int indent = -1);
Json read_json(const std::string& path);

}  // namespace cubesim
