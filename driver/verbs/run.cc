// The two verbs that make a single run.
#include "driver/expectation.h"
#include "driver/tensors/data.h"
#include "driver/tensors/host_memory.h"
#include "driver/verbs/verbs.h"

namespace cubesim {
namespace {

TensorPtr initial_data(const Argument& argument, const ArgumentUse& use, size_t index, BoundProgram& bound,
                       const Setup& setup) {
  const std::optional<Source>& source = bound.sources[index];
  const Shape& shape = bound.shapes[index];
  if (source && source->has_data()) {
    TensorPtr tensor = source->load(argument.type, setup.overflow(), bound.notes);
    tensor->reinterpret(argument.type, shape);
    return tensor;
  }
  // Values that become addresses or loop bounds are safest as zeros.
  if (use.read_as_scalar || (use.written && !source)) return std::make_shared<Tensor>(argument.type, shape);
  return std::make_shared<Tensor>(generate({argument.name, argument.type, shape}, setup.seed, setup.threads));
}

}  // namespace

Finished run_program(const Program& program, const Options& options) {
  const Setup setup(options, program.chip);
  if (!setup.values && options.has("save"))
    fail("--timing-only computes no values for --save; drop one of them");
  BoundProgram bound = bind_arguments(program, setup, options);
  std::vector<Expectation> expectations;
  for (const auto& entry : options.pairs("expect")) {
    located("--expect " + entry.first,
            [&] { expectations.emplace_back(program, bound, entry.first, entry.second, options); });
  }
  if (!setup.verify && !expectations.empty())
    bound.notes.emplace_back("the expected values were not compared, because verification is off");
  for (const auto& [name, path] : options.pairs("save")) {
    if (program.arguments[argument_index(program, name)].is_scalar)
      fail("--save {}: that argument is a scalar; name a buffer", name);
  }
  Bytes on_chip;
  Bytes on_host;
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    on_chip += bound.launch.arguments[i].size;
    on_host += bound.launch.arguments[i].size * (is_repacked(program.arguments[i]) ? 3 : 1);
    located(program.file, [&] { setup.require_room(on_chip, on_host); });
  }

  const std::vector<ArgumentUse> uses = argument_uses(program);
  std::vector<TensorPtr> tensors(uses.size());
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!program.arguments[i].is_scalar && (setup.values || uses[i].read_as_scalar))
      tensors[i] = initial_data(program.arguments[i], uses[i], i, bound, setup);
  }
  HostMemory memory(program, tensors);
  bound.launch.memory = &memory;
  Finished finished = profile(setup, options, bound.launch, std::nullopt);
  memory.read_back();

  Report& report = finished.report;
  const bool hung = report.bound() == "deadlock";
  if (setup.verify && !expectations.empty() && !hung) {
    Verdict verdict;
    for (const Expectation& expectation : expectations) verdict.merge(expectation.check(tensors, setup));
    record(verdict, report);
  }
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!uses[i].written) continue;
    if (report.output_shape().empty())
      report.mutable_output_shape()->Add(bound.shapes[i].begin(), bound.shapes[i].end());
    if (tensors[i]) finished.outputs[program.arguments[i].name] = tensors[i];
  }
  if (hung && options.has("save"))
    bound.notes.emplace_back("nothing was saved, because the kernel did not finish");
  for (const std::string& note : bound.notes) report.add_notes(note);
  settle_status(report, setup.strict);
  emit_program(program, options);
  for (const auto& [name, path] : options.pairs("save")) {
    const size_t index = argument_index(program, name);
    if (!hung) save_tensor(path, program.arguments[index].name, *tensors[index]);
  }
  return finished;
}

Finished run_verb(const std::string& program_path, const Options& options) {
  check_output_paths(options);
  Finished finished = run_program(read_program(program_path, options), options);
  write_views(finished, options);
  return finished;
}

Finished matmul_verb(const Options& options) {
  check_output_paths(options);
  const Setup setup(options);
  Finished finished = run_operation(matmul_operation(options, setup.chip), setup, options);
  write_views(finished, options);
  return finished;
}

}  // namespace cubesim
