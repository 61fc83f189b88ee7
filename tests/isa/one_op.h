// One instruction, with no program or simulation around it.
#pragma once

#include "isa/text/tile_text.h"
#include "models/chip_file.h"

namespace cubesim {

// From a line of .tile text whose fields are constants. `g` names a buffer in GM.
inline Op one_op(const std::string& line, const Chip& chip) {
  const bool on_vector_core = line.find("ub[") != std::string::npos;
  const Program program = parse_tile(
      fmt::format("kernel k(g: u8[4096]) {{\n{} {{\n{}\n}}\n}}", on_vector_core ? "vector" : "cube", line),
      "one.tile");
  const Kernel& kernel = program.kernels[0];
  Op op = constant_part(std::get<Instruction>((on_vector_core ? kernel.vector : kernel.cube)[0].what));
  for (auto& [role, use] : op.operands) {
    if (use.tile.layout == Layout::kNative) use.tile.layout = chip.native_layout(use.tile.space);
  }
  complete(op);
  return op;
}

}  // namespace cubesim
