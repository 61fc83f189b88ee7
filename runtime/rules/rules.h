// What the chip refuses, and what each library refuses besides. docs/operations.md lists the rules.
#pragma once

#include "runtime/front/matmul_call.h"
#include "runtime/schedule/tiling.h"

namespace cubesim {

enum class Library : uint8_t { kNone, kPypto, kTtnn, kPopxl };

// As much as is known of an operation. Each stage of the lowering adds to it and checks again.
struct Subject {
  const Chip& chip;
  Library library = Library::kNone;
  const MatmulCall* call = nullptr;  // null for the front ends that have none
  const Problem* problem = nullptr;
  const Gemm* gemm = nullptr;
  const Product* product = nullptr;
  const Schedule* schedule = nullptr;
  const Tiling* tiling = nullptr;
};

enum class Stage : uint8_t { kCall, kGemm, kSchedule };

struct Rule {
  std::string name;
  Library library;  // kNone for a rule that always holds
  Stage stage;
  std::string category;
  // The values and the cure, if the rule is broken. It may assume the rules before it.
  std::function<std::optional<std::string>(const Subject&)> complaint;
};

const std::vector<Rule>& rules();
// Throws a Refusal for the first broken rule of this stage.
void enforce(Stage stage, const Subject& subject);

}  // namespace cubesim
