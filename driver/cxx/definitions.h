// The functions that a file defines outside classes.
#pragma once

#include "driver/cxx/tokens.h"

namespace cubesim {

struct Definition {
  std::string name;                     // with its namespaces
  std::vector<std::string> parameters;  // their names; empty for one that has none
  bool is_kernel = false, is_template = false, is_extern_c = false;

  // `spelt` may leave out namespaces, and may have template arguments.
  bool is_named_by(std::string_view spelt) const;
};

struct FoundDefinition {
  Definition definition;
  size_t first, body;  // the positions of its first token, and of its {
};
std::vector<FoundDefinition> find_definitions(const std::vector<CxxToken>& tokens);

}  // namespace cubesim
