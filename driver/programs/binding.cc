#include "driver/programs/binding.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "driver/tensors/host_memory.h"
#include "isa/program/steering.h"
#include "isa/pto/pto.h"
#include "isa/text/program_pb.h"
#include "isa/text/tile_text.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {
namespace {

bool asks_for_its_block(const Expr& expr) {
  if (expr.is_variable()) return expr.name() == "block" || expr.name() == "blocks";
  return std::ranges::any_of(expr.operands(),
                             [](const Expr& operand) { return asks_for_its_block(operand); });
}

bool asks_for_its_block(const Body& body) {
  bool asks = false;
  for (const Statement& statement : body) {
    if (const auto* let = std::get_if<Let>(&statement.what)) {
      asks |= asks_for_its_block(let->value) || asks_for_its_block(let->index.value_or(0));
    } else if (const auto* loop = std::get_if<For>(&statement.what)) {
      for (const Expr& bound : {loop->begin, loop->end, loop->step}) asks |= asks_for_its_block(bound);
      asks |= asks_for_its_block(loop->body);
    } else if (const auto* branch = std::get_if<If>(&statement.what)) {
      asks |= asks_for_its_block(branch->condition);
      asks |= asks_for_its_block(branch->then) || asks_for_its_block(branch->otherwise);
    } else if (const auto* instruction = std::get_if<Instruction>(&statement.what)) {
      for (const auto& [attr, value] : instruction->attrs) asks |= asks_for_its_block(value);
      for (const auto& [role, tile] : instruction->tiles) {
        for (const OperandField& field : kOperandFields) asks |= asks_for_its_block(tile.*field.expression);
      }
    }
  }
  return asks;
}

// Only the host's code launches a PTO kernel, so its file cannot state a block count.
bool is_pto(const std::string& path) { return extension_of(path) == ".pto" || extension_of(path) == ".mlir"; }

Program read_tile(const std::string& path, const RunRequest& request) {
  ConstantValues values;
  for (const auto& [name, value] : request.arguments) values[name] = value.text;
  const std::string text = read_text(path);
  Program program = parse_tile(text, path, values);
  // One kernel's constant may have the name of another's argument, and the argument is then meant.
  const auto is_argument = [&](const auto& entry) { return program.find_argument(entry.first).has_value(); };
  if (std::ranges::none_of(program.overrides, is_argument)) return program;
  std::erase_if(values, is_argument);
  return parse_tile(text, path, values);
}

Source source_for(const Argument& argument, const OperandName& given) {
  const auto typed = given.array ? std::nullopt : to_typed_shape(given.text);
  if (!typed) return Source(given);
  if (typed->type != argument.type)
    fail("it is declared {0}, but was given {1}; write {0} before the shape", name_of(argument.type),
         given.text);
  return Source(typed->shape);
}

class Binder {
 public:
  Binder(const Program& program, const Setup& setup, const RunRequest& request,
         const ChainedArguments* chained)
      : program_(program),
        setup_(setup),
        request_(request),
        chained_(chained),
        bound_{setup.call_of(program), std::vector<Shape>(program.arguments.size()),
               std::vector<std::optional<Source>>(program.arguments.size()), argument_uses(program)} {}

  BoundProgram bind() {
    bound_.call.blocks = request_.blocks;
    if (!request_.blocks && is_pto(program_.file) &&
        (asks_for_its_block(program_.kernels[0].cube) || asks_for_its_block(program_.kernels[0].vector))) {
      bound_.notes.push_back(fmt::format(
          "the kernel reads its block's index or the number of blocks, and was run as one block; give the "
          "number with {}",
          chained_ != nullptr ? "`blocks: N`" : "--blocks N"));
    }
    read_values();
    if (chained_ != nullptr) take_from_chain();
    std::vector<size_t> unsized;
    for (size_t i = 0; i < program_.arguments.size(); ++i) {
      const Argument& argument = program_.arguments[i];
      if (argument.is_scalar) continue;
      const std::string place = fmt::format("{}: argument '{}'", program_.file, argument.name);
      const bool sized = located(place, [&] { return size(i); });
      if (!sized) unsized.push_back(i);
    }
    if (!unsized.empty()) size_by_running(unsized);
    return std::move(bound_);
  }

 private:
  void read_values() {
    std::vector<std::optional<OperandName>> given(program_.arguments.size());
    for (const auto& [name, value] : request_.arguments) {
      if (!program_.overrides.contains(name)) given[argument_index(program_, name)] = value;
    }
    for (size_t i = 0; i < given.size(); ++i) {
      const Argument& argument = program_.arguments[i];
      if (argument.is_scalar) {
        bound_.call.arguments[i].scalar = scalar_value(i, given[i]);
      } else if (given[i]) {
        bound_.sources[i] =
            located("--arg " + argument.name, [&] { return source_for(argument, *given[i]); });
      }
    }
  }

  void take_from_chain() {
    bound_.call.tasks = chained_->tasks;
    for (const auto& [index, source] : chained_->buffers) bound_.sources[index] = source;
    for (const auto& [index, value] : chained_->by_task) bound_.call.arguments[index].by_task = value;
  }

  std::string how_to_give(const Argument& argument) const {
    if (chained_ != nullptr) return "add it to `args`";
    if (argument.is_scalar) return fmt::format("give it with --arg {}=N", argument.name);
    return fmt::format("give it with --arg {0}=FILE or --arg {0}={1}[N]", argument.name,
                       name_of(argument.type));
  }

  // Launches may see one buffer as [16, 512] and as [16, 4, 128]. Swapped axes are taken for a mistake.
  bool fits(const Shape& given, const Shape& declared) const {
    if (without_ones(given) == without_ones(declared)) return true;
    if (element_count(given) != element_count(declared)) return false;
    return given.size() == 1 ||
           (chained_ != nullptr && !std::ranges::is_permutation(without_ones(given), without_ones(declared)));
  }

  int64_t scalar_value(size_t index, const std::optional<OperandName>& given) const {
    const Argument& argument = program_.arguments[index];
    if (!given) {
      if (argument.fallback) return argument.fallback_register();
      fail("{}: the scalar argument '{}' (position {}) has no value; {}", program_.file, argument.name, index,
           how_to_give(argument));
    }
    const std::string what = fmt::format("--arg {} is '{}', but that argument", argument.name, given->text);
    return *parse_scalar(given->text, argument.is_real, what).constant();
  }

  void set_shape(size_t index, const Shape& shape) {
    bound_.shapes[index] = shape;
    bound_.call.arguments[index].size = gm_size(program_.arguments[index], shape);
  }

  bool size(size_t index) {
    const Argument& argument = program_.arguments[index];
    const std::optional<Source>& source = bound_.sources[index];
    if (!argument.shape) {
      if (source) set_shape(index, source->shape());
      return source.has_value();
    }
    const ProgramCall& call = bound_.call;
    const int64_t blocks = call.blocks_of(program_.kernels[0]);
    Shape declared;
    for (const Expr& extent : *argument.shape) declared.push_back(call.evaluate(extent, blocks));
    const int64_t count = element_count(declared);
    if (argument.span) {
      // A pointer may be given any array: reaching past its end is then a finding.
      const int64_t span = std::max<int64_t>(call.evaluate(*argument.span, blocks), 0);
      const Shape generated = span > count ? Shape{span} : declared;
      set_shape(index, source ? source->shape() : generated);
      if (source && element_count(source->shape()) < span) {
        bound_.notes.push_back(fmt::format("'{}' has {} elements, and the kernel's views of it span {}",
                                           argument.name, element_count(source->shape()), span));
      }
      return true;
    }
    if (source && !fits(source->shape(), declared)) {
      fail("it is declared {} but was given {}; pass an array of that shape", shape_text(declared),
           shape_text(source->shape()));
    }
    set_shape(index, declared);
    return true;
  }

  // The scalar code runs alone, and so sees only the integers and the given data that nothing writes.
  void require_known_path(const std::vector<size_t>& unsized, const std::vector<ArgumentUse>& uses) const {
    std::vector<bool> unknown(uses.size());
    for (size_t i = 0; i < uses.size(); ++i)
      unknown[i] = !uses[i].read_as_scalar && !(bound_.sources[i] && bound_.sources[i]->has_data());
    if (chained_ != nullptr) {
      for (const size_t index : chained_->computed) unknown[index] = true;
    }
    const std::optional<Steering> steering = find_steering(program_, unknown);
    for (const size_t index : unsized) {
      if (!steering || !steering->moves[index]) continue;
      const Argument& argument = program_.arguments[index];
      fail("{}: the size of '{}' is known only once the kernel has run, as {}; {}", program_.file,
           argument.name, steering->text(), how_to_give(argument));
    }
  }

  void size_by_running(const std::vector<size_t>& unsized) {
    const std::vector<ArgumentUse>& uses = bound_.uses;
    require_known_path(unsized, uses);
    std::vector<TensorPtr> tensors(uses.size());
    for (size_t i = 0; i < uses.size(); ++i) {
      const std::optional<Source>& source = bound_.sources[i];
      Notes ignored;
      if (uses[i].has_scalar_reads() && source && source->has_data())
        tensors[i] = source->load(program_.arguments[i].type, Overflow::kPropagate, ignored);
    }
    HostMemory memory(bound_.call, tensors);
    std::vector<std::span<const uint8_t>> data;
    data.reserve(uses.size());
    for (size_t i = 0; i < uses.size(); ++i) data.emplace_back(memory.bytes(i));
    const std::vector<Bytes> sizes = touched_sizes(bound_.call, setup_.chip, data);
    for (const size_t index : unsized)
      set_shape(index, {ceil_div(sizes[index].count() * 8, bits_of(program_.arguments[index].type))});
  }

  const Program& program_;
  const Setup& setup_;
  const RunRequest& request_;
  const ChainedArguments* chained_;
  BoundProgram bound_;
};

}  // namespace

Program read_program(const std::string& path, const RunRequest& request, const ChipRequest& chip) {
  const std::optional<std::string>& kernel = request.kernel;
  const std::string extension = extension_of(path);
  if (is_pto(path)) {
    return parse_pto(read_text(path), path, kernel.value_or(""),
                     [&](const std::string& named) -> CoreSpec { return chip_file(chip, named).chip(); });
  }
  if (extension != ".tile" && extension != ".pb")
    fail(
        "cannot tell what kind of program {} is; end its name with .tile, .pb or .pto, a chain's with "
        ".yaml, or that of C++ with .cpp, .cc, .cce or .asc",
        path);
  Program program = extension == ".pb" ? decode_program(read_file(path), path) : read_tile(path, request);
  if (!kernel) return program;
  std::vector<std::string> names;
  for (const Kernel& one : program.kernels) names.push_back(one.name);
  program.kernels = {program.kernels[located(path, [&] { return choose("kernel", *kernel, names); })]};
  return program;
}

BoundProgram bind_arguments(const Program& program, const Setup& setup, const RunRequest& request,
                            const ChainedArguments* chained) {
  return Binder(program, setup, request, chained).bind();
}

}  // namespace cubesim
