#include "driver/cxx/signature.h"

#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "driver/tensors/host_memory.h"

namespace cubesim {
namespace {

using cxx::Parameter;

// What a survey sets aside for an argument whose size it is to find.
constexpr Bytes kUnknownSize = mebibytes(16 << 10);
// For a pointer that no instruction uses, but plain C++ may.
constexpr Bytes kUntouchedSize = kibibytes(64);
// Larger arrays of floats are data to compute on, and not worth reading twice.
constexpr int64_t kMostSurveyedFloats = 1 << 20;

bool has_in_name(const std::string& name, std::string_view part) {
  return lower(name).find(part) != std::string::npos;
}

bool counts_blocks(std::string name) {
  std::erase(name, '_');
  return std::ranges::count(std::array{"blocks", "blockdim", "blocknum", "numblocks"}, lower(name)) > 0;
}

bool is_null(const OperandName& given) {
  return !given.array && std::ranges::count(std::array{"0", "null", "nullptr"}, lower(given.text)) > 0;
}

bool has_data(const BoundProgram& bound, size_t index) {
  return bound.sources[index] && bound.sources[index]->has_data();
}

void add_types_of_request(const Program& signature, RunRequest& request, std::map<size_t, DType>& types) {
  for (auto& [name, value] : request.arguments) {
    const size_t index = argument_index(signature, name);
    if (signature.arguments[index].is_scalar) continue;
    if (is_null(value)) value.text = "0";
    located("--arg " + name, [&, &given = value] {
      const auto typed = given.array ? std::nullopt : to_typed_shape(given.text);
      if (const std::optional<DType> type = typed ? typed->type : Source(given).type()) types[index] = *type;
    });
  }
}

void add_number(const Argument& argument, const Parameter& parameter, int64_t bits, Arguments& values) {
  const DType type = dtype_of(parameter.type);
  if (argument.is_real) {
    bits = static_cast<int64_t>(encode(type, Scalar(bits).real()));
  } else if (parameter.bytes < sizeof bits &&
             round_to(type, static_cast<double>(bits)) != static_cast<double>(bits)) {
    fail("the argument '{}' is {}, which does not fit its type, {}", argument.name, bits, name_of(type));
  }
  values.add(&bits, parameter.bytes);
}

int64_t value_for_task(const Expr& by_task, int64_t task) {
  return *by_task.substitute([&](const std::string& /*name*/) { return Expr(task); }).constant();
}

Arguments arguments_of(const CxxProgram& code, const ProgramCall& call, int64_t task) {
  const std::vector<int32_t> positions = call.buffer_positions();
  Arguments values;
  for (size_t i = 0, buffers = 0; i < call.arguments.size(); ++i) {
    const Argument& argument = call.program->arguments[i];
    const Parameter& parameter = code.callable().parameters[i];
    const Binding& binding = call.arguments[i];
    const int64_t of_task = binding.by_task ? value_for_task(*binding.by_task, task) : 0;
    if (argument.is_scalar) {
      const int64_t bits =
          argument.is_real ? Scalar::of_real(static_cast<double>(of_task)).integer() : of_task;
      add_number(argument, parameter, binding.by_task ? bits : binding.scalar, values);
      continue;
    }
    const Buffer& buffer = code.machine().memory.buffers()[positions[buffers++]];
    const uint8_t* pointer =
        buffer.size == Bytes() ? nullptr : buffer.bytes + packed_size(argument.type, of_task).count();
    if (parameter.kind == Parameter::kOther) {
      values.add(buffer.bytes, parameter.bytes);
    } else {
      values.add(&pointer, sizeof pointer);
    }
  }
  return values;
}

bool is_surveyed_with_data(const BoundProgram& bound, size_t index) {
  const DType type = bound.call.program->arguments[index].type;
  return has_data(bound, index) && bits_of(type) >= 8 &&
         (is_integer(type) || element_count(bound.shapes[index]) <= kMostSurveyedFloats);
}

Survey survey_of(const CxxProgram& code, const BoundProgram& bound) {
  Machine& machine = code.machine();
  machine.memory.clear();
  for (const size_t index : bound.call.buffer_arguments()) {
    const Argument& argument = bound.call.program->arguments[index];
    const Bytes size = bound.call.arguments[index].size;
    machine.memory.allocate(argument.name, has_data(bound, index) || (bound.sources[index] && size == Bytes())
                                               ? size
                                               : affordable(kUnknownSize));
  }
  Survey survey = in_scratch_process(machine, [&] {
    size_t position = 0;
    for (const size_t index : bound.call.buffer_arguments()) {
      uint8_t* bytes = machine.memory.buffers()[position++].bytes;
      if (!is_surveyed_with_data(bound, index)) continue;
      Notes ignored;
      const TensorPtr data = bound.sources[index]->load(bound.call.program->arguments[index].type,
                                                        Overflow::kPropagate, ignored);
      std::copy_n(data->data(), data->size().count(), bytes);
    }
    machine.add_constants();
    const CallArguments arguments(code, bound.call);
    if (code.entry() == CxxProgram::Entry::kKernel) return survey_here(machine, arguments.kernel_call());
    Survey all;
    HostCode launcher(machine, [&] { arguments.call_launcher(); });
    while (const HostCode::Request* launch = launcher.next_launch())
      all.merge(survey_here(machine, code.call_of(*launch)));
    return all;
  });
  machine.memory.clear();
  return survey;
}

void require_struct(const BoundProgram& bound, size_t index, size_t size) {
  if (has_data(bound, index) && bound.call.arguments[index].size == Bytes(static_cast<int64_t>(size))) return;
  const Program& program = *bound.call.program;
  fail(
      "{0}: '{1}' is a struct of {2} bytes; give an array of just those bytes with --arg {1}=FILE, or launch "
      "the "
      "kernel from a main",
      program.file, program.arguments[index].name, size);
}

// A pointer that is given nothing gets as much as the kernel touches.
void settle_size(size_t index, const BufferUse& use, BoundProgram& bound) {
  const Argument& argument = bound.call.program->arguments[index];
  if (!bound.sources[index]) {
    const Bytes size = use.touched() ? use.end : kUntouchedSize;
    bound.shapes[index] = {ceil_div(size.count() * 8, bits_of(argument.type))};
    if (!use.touched()) {
      bound.notes.push_back(
          fmt::format("no instruction uses '{0}', so it was given {1} of zeros; if the kernel reads it "
                      "through the pointer, give "
                      "it with --arg {0}=FILE",
                      argument.name, size_text(size)));
    }
  }
  bound.call.arguments[index].size = gm_size(argument, bound.shapes[index]);
}

ArgumentUse argument_use(size_t index, const BufferUse& use, const Survey& survey,
                         const BoundProgram& bound) {
  const bool integers = is_integer(bound.call.program->arguments[index].type);
  // Plain C++ may read or write what no instruction touches, and so may a path that the survey did not take.
  const bool unseen = !use.touched() && bound.call.arguments[index].size > Bytes();
  return {
      .written = use.written || (unseen && (!has_data(bound, index) || !survey.is_sure())),
      .read_as_scalar = use.read_as_scalar && integers,
      .read_as_real = (use.read_as_scalar && !integers) || (has_data(bound, index) && (unseen || integers))};
}

}  // namespace

Program signature_of(const CxxProgram& code, const RunRequest& request) {
  Program program{.kernels = {{.name = code.name()}}, .file = code.path(), .source = read_text(code.path())};
  if (code.entry() == CxxProgram::Entry::kMain) return program;
  const bool is_launcher = code.entry() == CxxProgram::Entry::kLauncher;
  for (const std::string& name : code.parameter_names()) {
    const Parameter& parameter = code.callable().parameters[program.arguments.size()];
    Argument& argument =
        program.arguments.emplace_back(Argument{.name = name, .type = dtype_of(parameter.type)});
    // The stream, and the address of the cross-core flags, mean nothing here.
    const bool is_handle = parameter.bytes == sizeof(void*) && parameter.kind != Parameter::kOther &&
                           (has_in_name(name, "ffts") || (is_launcher && lower(name).ends_with("stream")));
    if (is_handle) {
      argument = {.name = name, .is_scalar = true, .fallback = 0};
    } else if (parameter.kind == Parameter::kNumber) {
      argument.is_scalar = true;
      argument.is_real = !is_integer(argument.type);
      if (is_launcher && counts_blocks(name)) argument.fallback = request.blocks.value_or(1);
    } else {
      argument.shape = {{0}};
      argument.span = 0;
    }
  }
  if (is_launcher && request.blocks && std::ranges::none_of(code.parameter_names(), counts_blocks))
    fail("{}: {} chooses its own blocks; drop --blocks, or give the number with --arg", code.path(),
         code.name());
  return program;
}

BoundCxx bind_cxx(const CxxProgram& code, Program& signature, const Setup& setup, RunRequest request,
                  const ChainedArguments* chained, std::map<size_t, DType> types) {
  const auto kind_of = [&](size_t index) { return code.callable().parameters[index].kind; };
  add_types_of_request(signature, request, types);
  for (const auto& [index, type] : types) {
    if (kind_of(index) != Parameter::kPointer) signature.arguments[index].type = type;
  }
  BoundProgram bound = bind_arguments(signature, setup, request, chained);
  const std::vector<size_t> buffers = bound.call.buffer_arguments();
  for (const size_t index : buffers) {
    if (kind_of(index) == Parameter::kOther)
      require_struct(bound, index, code.callable().parameters[index].bytes);
  }
  Survey survey = located(signature.file, [&] { return survey_of(code, bound); });
  for (size_t position = 0; position < buffers.size(); ++position) {
    const size_t index = buffers[position];
    const BufferUse& use = survey.uses[position];
    if (use.read_as_scalar && bound.sources[index] && !is_surveyed_with_data(bound, index))
      survey.traits.complete = false;
    if (kind_of(index) == Parameter::kUntypedPointer && !types.contains(index) && use.type)
      signature.arguments[index].type = *use.type;
    settle_size(index, use, bound);
  }
  for (size_t position = 0; position < buffers.size(); ++position)
    bound.uses[buffers[position]] = argument_use(buffers[position], survey.uses[position], survey, bound);
  const auto has_blocks = [&](const OperandAssignment& given) {
    return counts_blocks(signature.arguments[argument_index(signature, given.name)].name);
  };
  const bool takes_blocks = code.entry() == CxxProgram::Entry::kKernel ||
                            (std::ranges::any_of(code.parameter_names(), counts_blocks) &&
                             std::ranges::none_of(request.arguments, has_blocks));
  if (takes_blocks && !request.blocks) {
    bound.notes.push_back(fmt::format("the kernel was run as one block; give the number with {}",
                                      chained != nullptr ? "`blocks: N`" : "--blocks N"));
  }
  return {std::move(bound), std::move(survey)};
}

CallArguments::CallArguments(const CxxProgram& code, const ProgramCall& call)
    : launcher_(code.callable()),
      call_{.name = code.name(),
            .function = code.function(),
            .blocks = call.blocks_of(call.program->kernels[0])} {
  for (int64_t task = 0; task < call.tasks; ++task)
    call_.tasks.push_back(by_task_.emplace_back(arguments_of(code, call, task)).values());
}

}  // namespace cubesim
