#include "runtime/rules/table.h"

namespace cubesim {

const std::vector<Rule>& rules() {
  static const auto kTable = [] {
    std::vector<Rule> table;
    add_call_rules(table);
    add_type_rules(table);
    add_tile_rules(table);
    add_library_rules(table);
    return table;
  }();
  return kTable;
}

void enforce(Stage stage, const Subject& subject) {
  for (const Rule& rule : rules()) {
    if (rule.stage != stage || (rule.library != Library::kNone && rule.library != subject.library)) continue;
    if (const Complaint complaint = rule.complaint(subject))
      throw Refusal(fmt::format("{}: {} [{}]", rule.category, *complaint, rule.name));
  }
}

}  // namespace cubesim
