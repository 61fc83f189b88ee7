#include "isa/op/op.h"

#include "isa/op/op_def.h"

namespace cubesim {

void complete(Op& op) {
  if (op.def->sync != Sync::kNone) {
    for (const auto& [attr, value] : op.attrs) {
      if (*attr == Attr::kPipe) op.flag.from = static_cast<Pipe>(value.integer());
      if (*attr == Attr::kTo) op.flag.to = static_cast<Pipe>(value.integer());
      if (*attr == Attr::kId)
        op.flag.id = static_cast<int32_t>(std::clamp<int64_t>(value.integer(), -1, INT32_MAX));
    }
    return;
  }
  for (auto& [role, use] : op.operands) {
    use.tile.rows = use.tile.box_rows - use.tile.row;
    use.tile.cols = use.tile.box_cols - use.tile.col;
    if (*role == Role::kOut && op.on(Attr::kAtomic)) use.access = Access::kAtomic;
  }
  if (op.def->shape != nullptr) op.def->shape(op);
}

bool does_nothing(const Op& op) {
  if (op.out() && op.out().empty()) return true;
  return op.def->depth != nullptr && op.def->depth(op) == 0;
}

}  // namespace cubesim
