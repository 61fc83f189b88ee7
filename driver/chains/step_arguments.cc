#include "driver/chains/step_arguments.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "isa/text/tile_text.h"

namespace cubesim {
namespace {

bool is_variable(const Chain::Step& step, const std::string& value) {
  return std::ranges::count(step.each, value, &Chain::Variable::name) > 0;
}

void add_variable(const Chain::Step& step, const std::string& name, size_t argument,
                  StepArguments& arguments) {
  int64_t period = step.tasks;
  for (const Chain::Variable& variable : step.each) {
    period /= variable.count;
    if (variable.name != name) continue;
    arguments.by_task.emplace(argument, task_index() / period % variable.count);
    arguments.request.arguments.push_back({std::to_string(argument), {std::to_string(variable.count - 1)}});
  }
}

void add_argument(const Chain& chain, const Chain::Step& step, const Program& program, size_t index,
                  const std::string& value, StepArguments& arguments) {
  const Argument& argument = program.arguments[index];
  const std::optional<size_t> buffer = chain.find_buffer(value);
  if (!argument.is_scalar) {
    std::vector<std::string> names;
    for (const Chain::Buffer& one : chain.buffers) names.push_back(one.name);
    if (!buffer) {
      fail("the argument '{}' takes a buffer, and '{}' is not one of those under `buffers`{}", argument.name,
           value, did_you_mean(value, names));
    }
    arguments.buffers.emplace(index, *buffer);
  } else if (is_variable(step, value)) {
    add_variable(step, value, index, arguments);
  } else {
    parse_scalar(value, argument.is_real,
                 fmt::format("'{}' is given to the argument '{}', which", value, argument.name));
    arguments.request.arguments.push_back({std::to_string(index), {value}});
  }
}

bool mentions(const Expr& expr, const std::string& name) {
  if (expr.is_variable()) return expr.name() == name;
  return std::ranges::any_of(expr.operands(), [&](const Expr& operand) { return mentions(operand, name); });
}

void require_independent_tasks(const Chain::Step& step, const Program& program,
                               const StepArguments& arguments) {
  if (program.kernels.size() > 1)
    fail("{} has several kernels, and a task is one; choose it with `kernel:`", program.file);
  const Kernel& kernel = program.kernels[0];
  for (const auto& [argument, value] : arguments.by_task) {
    const std::string& name = program.arguments[argument].name;
    if (!step.blocks && mentions(kernel.blocks, name))
      fail("the number of blocks depends on '{}', and all the tasks have the same; give it with `blocks:`",
           name);
  }
  for (const Body* section : {&kernel.cube, &kernel.vector}) {
    for_each_instruction(*section, [&](const Instruction& instruction, int line) {
      const Expr* scope = instruction.attrs.find(Attr::kScope);
      if (scope != nullptr && scope->is(static_cast<int64_t>(Scope::kAll)))
        fail("{}:{} has a flag for all cores, which tasks would share; give each task a launch of its own",
             program.file, line);
    });
  }
}

}  // namespace

Program read_step_program(const Chain& chain, const Chain::Step& step, const ChipRequest& chip) {
  RunRequest request{.kernel = step.kernel};
  for (const Chain::Argument& given : step.arguments) {
    if (given.value && !is_variable(step, *given.value))
      request.arguments.push_back({given.name, {*given.value}});
  }
  return located(chain.place(step.line), [&] { return read_program(step.program, request, chip); });
}

StepArguments step_arguments(const Chain& chain, const Chain::Step& step, const Program& program) {
  StepArguments arguments{.request = {.blocks = step.blocks}};
  std::set<size_t> named;
  for (const Chain::Argument& given : step.arguments) {
    if (program.overrides.contains(given.name)) continue;
    located(chain.place(given.line), [&] {
      const size_t index = argument_index(program, given.name);
      if (!named.insert(index).second) fail("'{}' is given twice; remove one", program.arguments[index].name);
      if (given.value) add_argument(chain, step, program, index, *given.value, arguments);
    });
  }
  if (step.tasks > 1)
    located(chain.place(step.line), [&] { require_independent_tasks(step, program, arguments); });
  return arguments;
}

}  // namespace cubesim
