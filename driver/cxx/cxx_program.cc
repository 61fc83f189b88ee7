#include "driver/cxx/cxx_program.h"

#include <unistd.h>

#include "base/text.h"

namespace cubesim {
namespace {

// Each name once, whichever pass has it.
template <class Wanted>
std::vector<const Definition*> definitions_that(const Build& build, Wanted&& is_wanted) {
  std::vector<const Definition*> found;
  for (const std::vector<Definition>& pass : build.definitions) {
    for (const Definition& one : pass) {
      if (is_wanted(one) && std::ranges::count(found, one.name, &Definition::name) == 0)
        found.push_back(&one);
    }
  }
  return found;
}

std::vector<std::string> names_of(const std::vector<const Definition*>& definitions) {
  std::vector<std::string> names;
  names.reserve(definitions.size());
  for (const Definition* one : definitions) names.push_back(one->name);
  return names;
}

}  // namespace

std::unique_ptr<Machine> machine_for(const Setup& setup, const CxxRequest& request) {
  const MachineLimits limits{setup.max_steps, request.max_seconds, setup.max_memory};
  return std::make_unique<Machine>(setup.chip, own_headers(), limits, setup.saturate);
}

const Definition& entry_of(const Build& build, const std::string& path,
                           const std::optional<std::string>& kernel) {
  const auto kernels = definitions_that(build, [](const Definition& one) { return one.is_kernel; });
  const std::string wanted = kernel.value_or("main");
  const auto named = definitions_that(build, [&](const Definition& one) { return one.is_named_by(wanted); });
  if (const auto exact = std::ranges::find(named, wanted, &Definition::name); exact != named.end())
    return **exact;
  if (named.size() > 1)
    fail("{}: '{}' could be {}; give its namespace", path, wanted, join(names_of(named), " or "));
  if (!named.empty()) return *named[0];
  if (kernels.empty() && !kernel)
    fail("{}: there is neither a main nor a __global__ function; add one, or check the -D that it needs",
         path);
  if (!kernel && kernels.size() == 1) return *kernels[0];
  if (!kernel)
    fail("{} has no main, and several kernels; choose one of {} with --kernel", path,
         join(names_of(kernels)));
  const auto all = names_of(definitions_that(build, [](const Definition& /*one*/) { return true; }));
  fail("{} defines no function '{}'; it has {}{}", path, wanted, all.empty() ? "no kernel" : join(all),
       did_you_mean(wanted, all));
}

CxxProgram::CxxProgram(Machine& machine, const std::string& path, const RunRequest& request)
    : machine_(machine), path_(path), build_(compile_cxx(path, request, machine.chip)) {
  const Definition& definition = entry_of(build_, path, request.kernel);
  const bool has_arguments = request.kernel && request.kernel->find('<') != std::string::npos;
  if (definition.is_template && !has_arguments)
    fail("{0}: {1} is a template; give its arguments, as in --kernel '{1}<half, 128>'", path,
         definition.name);
  name_ = has_arguments ? *request.kernel : definition.name;
  entry_ = definition.is_kernel ? Entry::kKernel : name_ == "main" ? Entry::kMain : Entry::kLauncher;
  for (const CoreKind kind : kCoreKinds) {
    passes_[kind] = &machine.load(build_.objects[kind], path);
    function_[kind] = {passes_[kind], passes_[kind]->function(name_)};
    if (main_pass_ == nullptr && std::ranges::count(build_.definitions[kind], "main", &Definition::name) > 0)
      main_pass_ = passes_[kind];
  }
  if (entry_ == Entry::kMain) return;
  if (std::ranges::none_of(function_, &PassFunction::callable))
    fail("{}: {} is overloaded, so --kernel cannot choose one; call it from a function of another name", path,
         name_);
  // A parameter pack has one name for many.
  parameter_names_ = definition.parameters;
  parameter_names_.resize(callable().count);
  for (size_t i = 0; i < parameter_names_.size(); ++i) {
    if (parameter_names_[i].empty()) parameter_names_[i] = fmt::format("arg{}", i);
  }
}

void CxxProgram::add_inputs(InputFiles& inputs) const {
  inputs.add_program(path_, "");
  for (const std::string& file : build_.files)
    inputs.add({.path = file, .description = "part of the program"});
}

const cxx::Callable& CxxProgram::callable() const {
  return *std::ranges::find_if(function_, &PassFunction::callable)->callable;
}

int CxxProgram::call_main(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), path_);
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  const auto main = reinterpret_cast<int (*)(int, char**, char**)>(main_pass_->symbol("main"));
  return main(static_cast<int>(arguments.size()), words.data(), environ);
}

const Definition* CxxProgram::kernel_in(CoreKind kind, const std::string& name) const {
  const std::vector<Definition>& all = build_.definitions[kind];
  const auto found = std::ranges::find_if(
      all, [&](const Definition& one) { return one.is_kernel && one.is_named_by(name); });
  return found == all.end() ? nullptr : &*found;
}

std::vector<std::string> CxxProgram::parameter_names_of(const std::string& kernel) const {
  for (const CoreKind kind : kCoreKinds) {
    if (const Definition* found = kernel_in(kind, kernel)) return found->parameters;
  }
  return {};
}

KernelCall CxxProgram::call_of(const HostCode::Request& launch) const {
  if (launch.blocks < 1 || launch.blocks > kMaxBlocks)
    fail("{} is launched with {} blocks; give it from 1 to the limit of {}", launch.name, launch.blocks,
         kMaxBlocks);
  KernelCall call{.name = launch.name, .blocks = launch.blocks, .tasks = {launch.arguments}};
  const auto defines_it = [&](CoreKind kind) { return kernel_in(kind, launch.name) != nullptr; };
  for (const CoreKind kind : kCoreKinds) {
    // One pass may only declare it.
    if (defines_it(kind) || std::ranges::none_of(kCoreKinds, defines_it))
      call.function[kind] = {passes_[kind], passes_[kind]->counterpart(*launch.kernel)};
  }
  return call;
}

}  // namespace cubesim
