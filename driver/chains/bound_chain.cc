#include "driver/chains/bound_chain.h"

#include <algorithm>

#include "base/text.h"
#include "driver/cxx/launch_cxx.h"
#include "driver/launch/series.h"
#include "driver/tensors/host_memory.h"

namespace cubesim {
namespace {

void add_use(const ArgumentUse& use, ArgumentUse& all) {
  all.written |= use.written;
  all.read_as_scalar |= use.read_as_scalar;
  all.read_as_real |= use.read_as_real;
}

}  // namespace

std::string chip_named_by(const Chain& chain, const ChipRequest& request) {
  if (request.name) return chain.chip;
  if (!chain.chip.empty()) {
    located(chain.place(chain.chip_line), [&] { ChipFile::load(chain.chip); });
    return chain.chip;
  }
  std::string named;
  for (const Chain::Step& step : chain.steps) {
    if (is_cxx(step.program)) continue;
    const std::string own = read_step_program(chain, step, request).chip;
    if (!own.empty() && !named.empty() && own != named) {
      fail("{}: this program is for {}, and an earlier one for {}; choose one with `chip:` or --chip",
           chain.place(step.line), own, named);
    }
    if (!own.empty()) named = own;
  }
  return named;
}

bool has_cxx(const Chain& chain) { return std::ranges::any_of(chain.steps, is_cxx, &Chain::Step::program); }

BoundChain::BoundChain(const Chain& chain, const ChipRequest& chip, const Setup& setup,
                       const RunRequest& request)
    : chain_(chain), setup_(setup), whole_{.file = chain.file, .source = chain.source} {
  for (const Chain::Buffer& buffer : chain.buffers) whole_.arguments.push_back({.name = buffer.name});
  bound_.call = setup.call_of(whole_);
  bound_.sources.resize(chain.buffers.size());
  bound_.uses.resize(chain.buffers.size());
  open_buffers(request);
  if (has_cxx(chain)) machine_ = machine_for(setup, request.cxx);
  for (const Chain::Step& step : chain.steps) bind_step(read_step(step, chip, request.cxx));
  settle_unused_buffers();
  for (Step& step : steps_) step.call.buffer_count = whole_.arguments.size();
}

void BoundChain::open_buffers(const RunRequest& request) {
  std::map<size_t, OperandName> given;
  for (const auto& [name, value] : request.arguments) given[argument_index(whole_, name)] = value;
  for (size_t i = 0; i < chain_.buffers.size(); ++i) {
    const Chain::Buffer& buffer = chain_.buffers[i];
    const bool from_the_file = !given.contains(i);
    located(from_the_file ? chain_.place(buffer.line) : "--arg " + buffer.name, [&] {
      if (from_the_file && !buffer.value)
        fail("'{0}' has no value; give it a file or TYPE[SHAPE], here or with --arg {0}=...", buffer.name);
      const OperandName operand = from_the_file ? OperandName{*buffer.value} : given.at(i);
      const auto typed = operand.array ? std::nullopt : to_typed_shape(operand.text);
      shared_.push_back({.source = typed ? Source(typed->shape) : Source(operand),
                         .stated_type = typed ? std::optional(typed->type) : std::nullopt,
                         .from_the_file = from_the_file});
    });
    bound_.shapes.push_back(shared_.back().source.shape());
  }
}

// The first argument that a buffer is given to decides its type and how it lies in GM.
void BoundChain::share_buffer(size_t buffer, const Argument& argument, const Chain::Step& step) {
  Shared& shared = shared_[buffer];
  Argument& whole = whole_.arguments[buffer];
  if (shared.stated_type && shared.stated_type != argument.type) {
    fail("the buffer '{}' is {}, and the argument '{}' is {}; make the two agree", whole.name,
         name_of(*shared.stated_type), argument.name, name_of(argument.type));
  }
  if (shared.first_use == 0) {
    if (argument.nz && bound_.shapes[buffer].size() < 2)
      fail("the argument '{}' is nz, so give the buffer '{}' two axes or more", argument.name, whole.name);
    whole = {.name = whole.name, .type = argument.type, .nz = argument.nz, .span = argument.span};
    bound_.call.arguments[buffer].size = gm_size(whole, bound_.shapes[buffer]);
    shared.first_use = step.line;
  } else if (whole.type != argument.type || (whole.nz != argument.nz && !argument.span)) {
    fail("the launch on line {} takes '{}' as {}{}, and the argument '{}' is {}{}; make the two agree",
         shared.first_use, whole.name, name_of(whole.type), whole.nz ? " nz" : "", argument.name,
         name_of(argument.type), argument.nz ? " nz" : "");
  }
}

BoundChain::Step& BoundChain::read_step(const Chain::Step& stated, const ChipRequest& chip, CxxRequest cxx) {
  if (!is_cxx(stated.program)) {
    if (!stated.defines.empty() || !stated.includes.empty())
      fail("{}: `define` and `include` are for C++, and {} is not; drop them", chain_.place(stated.line),
           stated.program);
    return steps_.emplace_back(Step{stated, read_step_program(chain_, stated, chip)});
  }
  cxx.includes.insert(cxx.includes.begin(), stated.includes.begin(), stated.includes.end());
  cxx.defines.insert(cxx.defines.begin(), stated.defines.begin(), stated.defines.end());
  const RunRequest request{.kernel = stated.kernel, .blocks = stated.blocks, .cxx = cxx};
  Step& step = steps_.emplace_back(Step{stated});
  located(chain_.place(stated.line), [&] {
    step.code = std::make_unique<CxxProgram>(*machine_, stated.program, request);
    if (step.code->entry() != CxxProgram::Entry::kKernel)
      fail("{} is the host's code, and a launch is one kernel; name a __global__ function with `kernel:`",
           step.code->name());
    step.program = signature_of(*step.code, request);
  });
  return step;
}

// Only running it tells how it uses its arguments, and the types of those that state none.
BoundProgram BoundChain::bind_code(Step& step, const StepArguments& arguments,
                                   const ChainedArguments& chained) {
  std::map<size_t, DType> types;
  for (const auto& [argument, buffer] : arguments.buffers) {
    const Shared& shared = shared_[buffer];
    if (shared.first_use != 0) {
      types[argument] = whole_.arguments[buffer].type;
    } else if (const auto type = shared.stated_type ? shared.stated_type : shared.source.type()) {
      types[argument] = *type;
    }
  }
  BoundCxx bound = bind_cxx(*step.code, step.program, setup_, arguments.request, &chained, types);
  step.survey = std::move(bound.survey);
  size_t position = 0;
  for (const size_t argument : bound.bound.call.buffer_arguments()) {
    const BufferUse& use = step.survey.uses[position++];
    const auto buffer = arguments.buffers.find(argument);
    if (buffer != arguments.buffers.end() && bound_.uses[buffer->second].written &&
        (use.read_as_scalar || !use.touched()))
      step.survey.traits.reads_results = true;
  }
  return std::move(bound.bound);
}

void BoundChain::bind_step(Step& step) {
  const Chain::Step& stated = step.stated;
  StepArguments arguments = step_arguments(chain_, stated, step.program);
  located(chain_.place(stated.line), [&] {
    ChainedArguments chained{.tasks = stated.tasks, .by_task = arguments.by_task};
    for (const auto& [argument, buffer] : arguments.buffers)
      chained.buffers.emplace(argument, shared_[buffer].source);
    std::optional<BoundProgram> of_code;
    if (step.code) of_code = bind_code(step, arguments, chained);
    const std::vector<ArgumentUse> uses = of_code ? of_code->uses : argument_uses(step.program);
    std::set<size_t> first_used_here;
    for (const auto& [argument, buffer] : arguments.buffers) {
      if (shared_[buffer].first_use == 0) first_used_here.insert(buffer);
      share_buffer(buffer, step.program.arguments[argument], stated);
      add_use(uses[argument], bound_.uses[buffer]);
    }
    for (const auto& [argument, buffer] : arguments.buffers) {
      if (bound_.uses[buffer].written) chained.computed.insert(argument);
    }
    // A shape in the file is as an unbound argument of this launch: an output has no source, and starts as
    // zeros.
    for (const size_t buffer : first_used_here) {
      const Shared& shared = shared_[buffer];
      if (shared.source.has_data() || !shared.from_the_file || !bound_.uses[buffer].written)
        bound_.sources[buffer] = shared.source;
    }
    place_arguments(step,
                    of_code ? *of_code : bind_arguments(step.program, setup_, arguments.request, &chained),
                    arguments.buffers);
  });
}

void BoundChain::place_arguments(Step& step, const BoundProgram& bound,
                                 const std::map<size_t, size_t>& shared) {
  step.call = bound.call;
  step.notes = bound.notes;
  for (const size_t index : step.call.buffer_arguments()) {
    const Argument& argument = step.program.arguments[index];
    const size_t buffer = shared.contains(index) ? shared.at(index) : add_own_buffer(step, index, bound);
    step.call.arguments[index].buffer = static_cast<int32_t>(buffer);
    if (!shared.contains(index) || argument.span || !argument.shape) continue;
    // Fractals and 4-bit rows are padded, so these bytes cannot be seen under another shape.
    const Shape& own = bound.shapes[index];
    const Shape& whole = bound_.shapes[buffer];
    if (bound.call.arguments[index].size != bound_.call.arguments[buffer].size ||
        (argument.nz && !std::equal(own.end() - 2, own.end(), whole.end() - 2))) {
      fail(
          "the argument '{}' is {}, which lies in GM otherwise than the {} of '{}'; give the buffer that "
          "shape",
          argument.name, shape_text(own), shape_text(whole), whole_.arguments[buffer].name);
    }
  }
}

size_t BoundChain::add_own_buffer(Step& step, size_t argument, const BoundProgram& bound) {
  if (whole_.arguments.size() >= kMaxChainBuffers)
    fail("with the arguments that are left out, there are more buffers than the limit of {}; share them",
         kMaxChainBuffers);
  const ArgumentUse& use = bound.uses[argument];
  Argument own = step.program.arguments[argument];
  step.notes.push_back(
      fmt::format("'{}' was given no buffer, so it has one of its own, which holds {}", own.name,
                  use.written || use.read_as_scalar ? "zeros" : "values generated from the seed"));
  own.name = fmt::format("{}@{}", own.name, steps_.size());
  Shape shape = bound.shapes[argument];
  // Each task gets its own workspace, on its own lines of L2.
  if (use.written && step.call.tasks > 1) {
    const int64_t bytes = round_up(gm_size(own, shape).count(), setup_.chip.timing.line().count());
    const int64_t elements = bytes * 8 / bits_of(own.type);
    step.call.arguments[argument].by_task = task_index() * elements;
    shape = {step.call.tasks, elements};
    own.nz = false;
  }
  bound_.call.arguments.push_back({.size = gm_size(own, shape)});
  bound_.sources.push_back(use.written ? std::nullopt : std::optional(Source(shape)));
  bound_.shapes.push_back(shape);
  bound_.uses.push_back(use);
  whole_.arguments.push_back(std::move(own));
  return whole_.arguments.size() - 1;
}

void BoundChain::settle_unused_buffers() {
  for (size_t i = 0; i < shared_.size(); ++i) {
    const Shared& shared = shared_[i];
    if (shared.first_use != 0) continue;
    Argument& whole = whole_.arguments[i];
    bound_.notes.push_back(fmt::format("no launch uses the buffer '{}'", whole.name));
    whole.type = shared.stated_type.value_or(shared.source.type().value_or(whole.type));
    bound_.call.arguments[i].size = gm_size(whole, bound_.shapes[i]);
    bound_.sources[i] = shared.source;
  }
}

std::string BoundChain::title(size_t step) const { return launch_title(step, chain_.steps[step].name); }

std::optional<std::string> BoundChain::dependence_on_values() const {
  for (const Step& step : steps_) {
    if (const auto dependence = cubesim::dependence_on_values(step.survey))
      return fmt::format("in {}, {}", step.program.file, *dependence);
    std::vector<bool> computed;
    for (const Binding& binding : step.call.arguments)
      computed.push_back(binding.buffer && bound_.uses[*binding.buffer].written);
    if (const auto steering = find_steering(step.program, computed))
      return fmt::format("in {}, {}", step.program.file, steering->text());
  }
  return std::nullopt;
}

}  // namespace cubesim
