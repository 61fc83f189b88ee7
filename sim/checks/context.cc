#include "sim/checks/context.h"

namespace cubesim {

std::string CheckContext::describe(const Tile& tile) const {
  const std::string box = fmt::format("{}[{}, {}]", name_of(tile.type), tile.box_rows, tile.box_cols);
  if (tile.space == Space::kGm)
    return fmt::format("{} at element {} of '{}'", box, tile.address, buffers[tile.argument].name);
  return fmt::format("{} at {} byte {}", box, title_of(tile.space), tile.address);
}

std::string whereabouts(const CoreId& core, const Issued& op) {
  std::string text = fmt::format("{}, block {}", core.name(), op.block);
  for (size_t i = 0; i < op.site->loops.size(); ++i)
    text += fmt::format(", {} = {}", op.site->loops[i], op.loop_values[i]);
  return text;
}

std::string_view race_kind(bool first_writes, bool second_writes) {
  if (!first_writes) return "WAR";
  return second_writes ? "WAW" : "RAW";
}

std::string CheckContext::order_advice(const CoreId& core, Pipe first, Pipe second) const {
  if (chip.has_flag(core.kind(), first, second))
    return fmt::format("They need a flag from {} to {}.", name_of(first), name_of(second));
  return fmt::format("{} has no flag from {} to {}, so they need a barrier on all pipes.", chip.name,
                     name_of(first), name_of(second));
}

std::string barrier_advice(const Issued& op) {
  if (is_pto(op.site->place))
    return fmt::format("Put a `pto.barrier` for {} between them.", name_of(op.pipe));
  return fmt::format("Put `barrier {}` between them.", name_of(op.pipe));
}

}  // namespace cubesim
