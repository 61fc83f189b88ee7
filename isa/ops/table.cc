#include "isa/ops/table.h"

#include <iterator>

#include "base/text.h"

namespace cubesim {

const std::vector<OpDef>& op_table() {
  static const std::vector<OpDef> kTable = [] {
    std::vector<OpDef> table;
    for (const auto part : {transfer_ops, padded_load_ops, cube_ops, elementwise_ops, cast_ops,
                            activation_ops, reduce_ops, repeat_ops, total_ops, vector_move_ops, selection_ops,
                            permute_ops, sort_ops, table_access_ops, scalar_ops, sync_ops})
      std::ranges::move(part(), std::back_inserter(table));
    return table;
  }();
  return kTable;
}

const OpDef& choose_op(std::string_view name) {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names;
    for (const OpDef& def : op_table()) names.push_back(def.name);
    return names;
  }();
  return op_table()[choose("instruction", name, kNames)];
}

const OpDef* op_named(std::string_view name) {
  const auto found = std::ranges::find(op_table(), name, &OpDef::name);
  invariant(found != op_table().end(), "the readers and the lowering name only instructions of the table");
  return &*found;
}

}  // namespace cubesim
