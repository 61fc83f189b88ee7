#include "sim/launch.h"

#include "base/error.h"
#include "isa/numbers/convert.h"
#include "sim/checks/op_check.h"
#include "sim/core/interpreter.h"

namespace cubesim {

int64_t Launch::evaluate(const Expr& expr, int64_t block_count) const {
  const Expr value = expr.substitute([&](const std::string& name) {
    return Expr(name == "blocks" ? block_count : arguments[*program->find_argument(name)].scalar);
  });
  if (!value.constant())
    fail("{}: {} divides by zero; check the scalar arguments", program->file, expr.text());
  return *value.constant();
}

int64_t Launch::blocks_of(const Kernel& kernel) const {
  const int64_t count = blocks ? *blocks : evaluate(kernel.blocks);
  if (count < 1 || count > kMaxBlocks) {
    fail("{}: kernel {} has {} blocks; give it from 1 to the limit of {}, and loop inside them",
         program->file, kernel.name, count, kMaxBlocks);
  }
  return count;
}

int Launch::groups_on(const Chip& chip) const {
  int64_t most = 1;
  for (const Kernel& kernel : program->kernels) most = std::max(most, blocks_of(kernel));
  return static_cast<int>(std::min<int64_t>(most, cores > 0 ? cores : chip.cores));
}

std::vector<Bytes> touched_sizes(const Chip& chip, const Launch& launch) {
  std::vector<Bytes> sizes(launch.arguments.size());
  StepBudget budget{launch.max_steps};
  Findings ignored;
  const auto walk = [&](const Code& code, const BlockPlace& place) {
    Interpreter interpreter(code, place, budget, ignored);
    Issued op;
    while (const Code::Step* step = interpreter.next()) {
      if (is_sync(step->opcode)) continue;
      interpreter.evaluate(*step, op);
      for (const Tile& tile : op.tiles) {
        if (tile.space != Space::kGm || tile.empty() || !has_sane_fields(tile)) continue;
        const Geometry geometry(tile);
        sizes[tile.argument] = std::max(sizes[tile.argument], Bytes(geometry.end_byte()));
        if (op.opcode != Opcode::kRead) continue;
        const bool known = geometry.end_byte() <= launch.arguments[tile.argument].size.count();
        interpreter.deliver(known ? read_scalar(launch.memory->bytes(tile.argument).data(), tile) : 0);
      }
    }
  };
  for (const Kernel& kernel : launch.program->kernels) {
    const Code cube = compile(kernel.cube, chip, launch);
    const Code vector = compile(kernel.vector, chip, launch);
    const int64_t blocks = launch.blocks_of(kernel);
    for (int64_t block = 0; block < blocks; ++block) {
      walk(cube, {block, blocks, 0, chip.vectors_per_core});
      for (int sub = 0; sub < chip.vectors_per_core; ++sub)
        walk(vector, {block, blocks, sub, chip.vectors_per_core});
    }
  }
  return sizes;
}

}  // namespace cubesim
