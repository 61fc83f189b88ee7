#include "sim/interpreter/interpreted_program.h"

#include "sim/interpreter/least_steps.h"

namespace cubesim {
namespace {

bool has_any(const Body& section, std::initializer_list<Sync> kinds) {
  bool found = false;
  for_each_instruction(section, [&](const Instruction& instruction, int /*line*/) {
    found |= std::ranges::count(kinds, instruction.def->sync) > 0;
  });
  return found;
}

bool has_own_flags(const Body& section) {
  return has_any(section, {Sync::kSetFlag, Sync::kWaitFlag, Sync::kGetToken, Sync::kReleaseToken});
}

bool signals(const Body& section) { return has_any(section, {Sync::kCrossSet, Sync::kCrossWait}); }

// The assembler adds flags to each function that has none, so one half of a mixed kernel may have its own.
bool infers_order(const Kernel& kernel, const Body& section, const Body& other) {
  return kernel.inferred_sync && (other.empty() || !has_own_flags(section));
}

class InterpretedKernel : public KernelSource {
 public:
  InterpretedKernel(const Kernel& kernel, const ProgramCall& call, const Chip& chip, StepBudget& budget)
      : info_{.name = kernel.name,
              .blocks = call.blocks_of(kernel) * call.tasks,
              .has_cube_code = !kernel.cube.empty(),
              .has_vector_code = !kernel.vector.empty(),
              .infers_cube_order = infers_order(kernel, kernel.cube, kernel.vector),
              .infers_vector_order = infers_order(kernel, kernel.vector, kernel.cube),
              .per_vector_core = kernel.per_vector_core,
              .shares_buffers = shares_buffers(kernel),
              .may_signal = signals(kernel.cube) || signals(kernel.vector)},
        cube_(compile(kernel.cube, chip, call)),
        vector_(compile(kernel.vector, chip, call)),
        subblocks_(kernel.per_vector_core ? 1 : chip.vectors_per_core),
        tasks_(call.tasks),
        budget_(budget) {
    const std::vector<ArgumentUse> uses = argument_uses(*call.program, kernel);
    const std::vector<size_t> arguments = call.buffer_arguments();
    const std::vector<int32_t> positions = call.buffer_positions();
    info_.writes.resize(call.buffer_count.value_or(arguments.size()));
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (uses[arguments[i]].written) info_.writes[positions[i]] = true;
    }
  }

  const KernelInfo& info() const override { return info_; }

  LeastSteps least_steps() const {
    const LeastSteps cube = least_steps_of_block(cube_, info_.blocks / tasks_, subblocks_, tasks_);
    LeastSteps vector = least_steps_of_block(vector_, info_.blocks / tasks_, subblocks_, tasks_);
    vector.count *= subblocks_;
    return {(cube.count + vector.count) * static_cast<double>(info_.blocks),
            cube.count >= vector.count ? cube.line : vector.line};
  }

  std::unique_ptr<InstructionSource> open(const BlockId& id) override {
    const int64_t blocks = info_.blocks / tasks_;
    const Builtins builtins{.block = id.block % blocks,
                            .blocks = blocks,
                            .subblock = id.subblock,
                            .subblocks = subblocks_,
                            .task = id.block / blocks};
    return std::make_unique<Interpreter>(id.kind == CoreKind::kCube ? cube_ : vector_, builtins, repeats_,
                                         budget_);
  }

 private:
  KernelInfo info_;
  Code cube_, vector_;
  Repeats repeats_;
  int subblocks_;
  int64_t tasks_;
  StepBudget& budget_;
};

}  // namespace

InterpretedProgram::InterpretedProgram(const ProgramCall& call, const Chip& chip) : budget_{call.max_steps} {
  double total = 0;
  for (const Kernel& kernel : call.program->kernels) {
    auto source = std::make_unique<InterpretedKernel>(kernel, call, chip, budget_);
    const LeastSteps steps = source->least_steps();
    total += steps.count;
    if (total > static_cast<double>(budget_.limit))
      refuse_steps(call.program->file, {total, steps.line}, budget_.limit);
    kernels_.push_back(std::move(source));
  }
}

std::vector<KernelSource*> InterpretedProgram::kernels() const {
  std::vector<KernelSource*> list;
  list.reserve(kernels_.size());
  for (const auto& kernel : kernels_) list.push_back(kernel.get());
  return list;
}

std::vector<Bytes> touched_sizes(const ProgramCall& call, const Chip& chip,
                                 const std::vector<std::span<const uint8_t>>& data) {
  const std::vector<size_t> arguments = call.buffer_arguments();
  std::vector<Bytes> sizes(call.arguments.size());
  Issued op;
  const auto walk = [&](InstructionSource& source) {
    while (source.next(op)) {
      for (const auto& [role, use] : op.operands) {
        const Tile& tile = use.tile;
        if (op.def->read != nullptr) source.deliver({});
        if (tile.space != Space::kGm || tile.empty() || !has_sane_fields(tile)) continue;
        const size_t argument = arguments[tile.argument];
        const Bytes end(Geometry(use.touched()).end_byte());
        sizes[argument] = std::max(sizes[argument], end);
        if (op.def->read != nullptr && end.count() <= std::ssize(data[argument]))
          source.deliver(op.def->read(op, data[argument].data()));
      }
    }
  };
  const InterpretedProgram program(call, chip);
  for (KernelSource* kernel : program.kernels()) {
    for (int64_t block = 0; block < kernel->info().blocks; ++block) {
      walk(*kernel->open({CoreKind::kCube, block, 0}));
      const int subblocks = kernel->info().per_vector_core ? 1 : chip.vectors_per_core;
      for (int subblock = 0; subblock < subblocks; ++subblock)
        walk(*kernel->open({CoreKind::kVector, block, subblock}));
    }
  }
  return sizes;
}

}  // namespace cubesim
