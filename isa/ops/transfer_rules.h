// What the chip's transfers cannot do, although cubesim can. Each is an OpDef's `check_rules`.
#pragma once

#include "isa/op/op_def.h"

namespace cubesim {

inline bool transposes(const Op& op) { return by_column(op.out().layout) != by_column(op.a().layout); }

void check_load_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics);
void check_store_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics);
void check_move_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics);
void check_fill_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics);
void check_fixpipe_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics);

}  // namespace cubesim
