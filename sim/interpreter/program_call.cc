#include "sim/interpreter/program_call.h"

#include "base/error.h"

namespace cubesim {

int64_t ProgramCall::evaluate(const Expr& expr, int64_t block_count) const {
  const Expr value = expr.substitute([&](const std::string& name) {
    if (name == "blocks") return Expr(block_count);
    const size_t index = *program->find_argument(name);
    return Expr::of_register(arguments[index].scalar, program->arguments[index].is_real);
  });
  if (!value.constant())
    fail("{}: {} divides by zero; check the scalar arguments", program->file, expr.text());
  return *value.constant();
}

int64_t ProgramCall::blocks_of(const Kernel& kernel) const {
  const int64_t count = blocks ? *blocks : evaluate(kernel.blocks);
  if (count < 1 || count > kMaxBlocks) {
    fail("{}: kernel {} has {} blocks; give it from 1 to the limit of {}, and loop inside them",
         program->file, kernel.name, count, kMaxBlocks);
  }
  if (count * tasks > kMaxBlocks) {
    fail("{}: {} tasks of kernel {} have {} blocks, past the limit of {}; loop inside the kernel",
         program->file, tasks, kernel.name, count * tasks, kMaxBlocks);
  }
  return count;
}

std::vector<size_t> ProgramCall::buffer_arguments() const {
  std::vector<size_t> positions;
  for (size_t i = 0; i < program->arguments.size(); ++i) {
    if (!program->arguments[i].is_scalar) positions.push_back(i);
  }
  return positions;
}

std::vector<int32_t> ProgramCall::buffer_positions() const {
  std::vector<int32_t> positions;
  for (const size_t argument : buffer_arguments())
    positions.push_back(arguments[argument].buffer.value_or(static_cast<int32_t>(positions.size())));
  return positions;
}

}  // namespace cubesim
