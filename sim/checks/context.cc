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

std::string flag_cure(Pipe first, int first_line, Pipe second, int second_line) {
  return fmt::format("Add `set_flag {0} -> {1}` after line {2} and `wait_flag {0} -> {1}` before line {3}.",
                     name_of(first), name_of(second), first_line, second_line);
}

}  // namespace cubesim
