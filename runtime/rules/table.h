// The parts of the table of rules, and what they are written with.
#pragma once

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "runtime/rules/rules.h"

namespace cubesim {

using Complaint = std::optional<std::string>;

template <class... Args>
Complaint unless(bool holds, fmt::format_string<Args...> text, Args&&... args) {
  return holds ? std::nullopt : Complaint(fmt::format(text, std::forward<Args>(args)...));
}

inline bool one_of(DType type, std::initializer_list<DType> types) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

void add_call_rules(std::vector<Rule>& table);
void add_type_rules(std::vector<Rule>& table);
void add_tile_rules(std::vector<Rule>& table);
void add_library_rules(std::vector<Rule>& table);

}  // namespace cubesim
