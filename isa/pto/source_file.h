// What a .pto file holds, and which of its functions a launch runs.
#pragma once

#include <map>
#include <optional>

#include "isa/op/pipe.h"
#include "isa/pto/mlir.h"

namespace cubesim::pto {

struct Function {
  std::string name;
  MlirOperation operation;
  std::string chip;
  std::optional<CoreKind> kind;
  bool is_private = false, is_entry = false;
  std::vector<MlirOperation> modules;  // those around it
};

// It points into the tokens.
struct SourceFile {
  SourceFile(const Tokens& tokens, std::string file_name);

  const Function* find(std::string_view function) const;
  // One function, or a cube function and then the vector function that is launched with it. `wanted` may be
  // empty.
  std::vector<const Function*> launched(const std::string& wanted) const;

  // The public functions that neither run with these nor are called.
  std::vector<std::string> left_out(const std::vector<const Function*>& launched) const;

  std::string name;
  std::vector<Function> functions;
  std::map<std::string, std::span<const Token>, std::less<>> aliases;
};

}  // namespace cubesim::pto
