// The instruction set.
#pragma once

#include "isa/op/op_def.h"

namespace cubesim {

const std::vector<OpDef>& op_table();
// For a name that a user wrote, in any letter case. Refuses one that is not in the table.
const OpDef& choose_op(std::string_view name);
// For a name that cubesim's own code gives.
const OpDef* op_named(std::string_view name);

// The parts of the table, one for each file here.
std::vector<OpDef> transfer_ops();
std::vector<OpDef> padded_load_ops();
std::vector<OpDef> cube_ops();
std::vector<OpDef> elementwise_ops();
std::vector<OpDef> cast_ops();
std::vector<OpDef> activation_ops();
std::vector<OpDef> reduce_ops();
std::vector<OpDef> repeat_ops();
std::vector<OpDef> total_ops();
std::vector<OpDef> vector_move_ops();
std::vector<OpDef> selection_ops();
std::vector<OpDef> permute_ops();
std::vector<OpDef> sort_ops();
std::vector<OpDef> table_access_ops();
std::vector<OpDef> scalar_ops();
std::vector<OpDef> sync_ops();

}  // namespace cubesim
