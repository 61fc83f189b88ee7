#include "driver/runs/run_bound.h"

#include "driver/expect/expectations.h"
#include "driver/runs/runs.h"
#include "driver/tensors/data.h"
#include "driver/tensors/host_memory.h"
#include "driver/what_if/close_call.h"
#include "driver/what_if/what_if.h"

namespace cubesim {
namespace {

bool indexes_by_tile(const Body& section) {
  bool found = false;
  for_each_instruction(section, [&](const Instruction& instruction, int /*line*/) {
    found |= instruction.def->stray_indices != nullptr || instruction.def->reached != nullptr;
  });
  return found;
}

// Values that become addresses or loop bounds are safest as zeros. Wide integers beside a gather or a scatter
// are likely its indices.
bool steers(const BoundProgram& bound, size_t index, const Expectations& expectations) {
  if (bound.uses[index].read_as_scalar) return true;
  if (bound.sources[index] || expectations.reads(index)) return false;
  const Program& program = *bound.call.program;
  const DType type = program.arguments[index].type;
  return (type == DType::kS32 || type == DType::kU32 || type == DType::kS64) &&
         std::ranges::any_of(program.kernels,
                             [](const Kernel& kernel) { return indexes_by_tile(kernel.vector); });
}

TensorPtr initial_data(const Argument& argument, const ArgumentUse& use, size_t index, BoundProgram& bound,
                       const Setup& setup, const Expectations& expectations) {
  const std::optional<Source>& source = bound.sources[index];
  const Shape& shape = bound.shapes[index];
  if (source && source->has_data()) {
    TensorPtr tensor = source->load(argument.type, Overflow::kPropagate, bound.notes);
    tensor->reinterpret(argument.type, shape);
    return tensor;
  }
  const bool only_an_output = use.written && !source && !expectations.reads(index);
  if (only_an_output || steers(bound, index, expectations))
    return std::make_shared<Tensor>(argument.type, shape);
  return std::make_shared<Tensor>(generate({argument.name, argument.type, shape}, setup.seed, setup.threads));
}

// Beside the user's own data, a buffer that is made up is more likely forgotten than meant. One that steers
// the kernel always matters.
void note_generated_arguments(const Program& program, const std::vector<ArgumentUse>& uses,
                              const Expectations& expectations, BoundProgram& bound) {
  const auto has_data = [](const std::optional<Source>& source) { return source && source->has_data(); };
  const bool any_data = std::ranges::any_of(bound.sources, has_data);
  for (size_t i = 0; i < uses.size(); ++i) {
    const Argument& argument = program.arguments[i];
    if (argument.is_scalar || bound.sources[i] || uses[i].written) continue;
    const bool zeros = steers(bound, i, expectations);
    if (!any_data && !zeros) continue;
    bound.notes.push_back(fmt::format("'{}' was given no data, so it holds {}; give it with --arg {}=FILE",
                                      argument.name, zeros ? "zeros" : "values generated from the seed",
                                      argument.name));
  }
}

// Only for its values: it writes no view, and its findings would be those of the first run.
bool run_again(const BoundProgram& bound, Setup setup, const std::vector<TensorPtr>& tensors,
               const Simulation& simulation) {
  setup.warm_l2 = false;
  HostMemory memory(bound.call, tensors, bound.uses);
  return !simulation.launch(memory, setup, {}, {}).hung;
}

void try_changes(Report& report, const KeptLaunches& kept, const Setup& setup, const Simulation& simulation) {
  FieldTrials trials(kept, setup);
  if (simulation.is_one_interpreted_program) settle_close_call(report, trials, Author::kUser);
  if (setup.what_if) {
    WhatIfScope scope;
    if (simulation.with_blocks) scope.own = block_experiments(report, kept, setup, simulation.with_blocks);
    add_what_if(report, trials, scope);
  } else if (report.bound() == "synchronisation" && is_short(report)) {
    add_needless_waits(report, trials);
  }
}

}  // namespace

Finished run_bound(BoundProgram& bound, Setup setup, const RunRequest& request, const ViewRequest& views,
                   const Simulation& simulation) {
  const Program& program = *bound.call.program;
  if (!setup.values && !views.files.save.empty())
    fail("--timing-only computes no values for --save; drop one of them");
  if (!setup.values && simulation.dependence_on_values) {
    setup.values = true;
    bound.notes.push_back(
        fmt::format("values were computed and checked for hazards in spite of --timing-only, because {}",
                    *simulation.dependence_on_values));
  }
  Expectations expectations(program, bound, request, setup);
  if (!setup.verify && !expectations.empty())
    bound.notes.emplace_back("the expected values were not compared, because verification is off");
  for (const auto& [name, path] : views.files.save) {
    if (program.arguments[argument_index(program, name)].is_scalar)
      fail("--save {}: that argument is a scalar; name a buffer", name);
  }
  Bytes on_chip;
  Bytes on_host;
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    on_chip += bound.call.arguments[i].size;
    on_host += bound.call.arguments[i].size * (is_repacked(program.arguments[i]) ? 3 : 1);
    located(program.file, [&] { setup.require_room(on_chip, on_host); });
  }

  const std::vector<ArgumentUse>& uses = bound.uses;
  if (setup.values) note_generated_arguments(program, uses, expectations, bound);
  std::vector<TensorPtr> tensors(uses.size());
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!program.arguments[i].is_scalar && (setup.values || uses[i].has_scalar_reads()))
      tensors[i] = initial_data(program.arguments[i], uses[i], i, bound, setup, expectations);
  }
  LaunchOptions options;
  if (setup.verify) options.listeners = expectations.prepare(tensors);
  HostMemory memory(bound.call, tensors, uses);
  KeptLaunches kept(simulation.is_steered());
  if (setup.what_if ||
      (setup.stands_alone && simulation.is_one_interpreted_program && !simulation.is_steered()))
    options.kept = &kept;
  Finished finished = simulation.launch(memory, setup, views, options);

  Report& report = finished.report;
  const bool hung = finished.hung;
  if (setup.verify && !expectations.empty() && !hung) {
    const auto rerun = [&](const std::vector<TensorPtr>& data) {
      return run_again(bound, setup, data, simulation);
    };
    record(expectations.check(tensors, rerun, bound.notes), report);
  }
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!uses[i].written) continue;
    if (report.output_shape().empty())
      report.mutable_output_shape()->Add(bound.shapes[i].begin(), bound.shapes[i].end());
    if (tensors[i]) finished.outputs[program.arguments[i].name] = tensors[i];
  }
  if (hung && !views.files.save.empty())
    bound.notes.emplace_back("nothing was saved, because the kernel did not finish");
  for (const std::string& note : bound.notes) report.add_notes(note);
  settle_status(report, setup.strict);
  try_changes(report, kept, setup, simulation);

  for (const auto& [name, path] : views.files.save) {
    const size_t index = argument_index(program, name);
    if (!hung) save_tensor(path, program.arguments[index].name, *tensors[index]);
  }
  return finished;
}

}  // namespace cubesim
