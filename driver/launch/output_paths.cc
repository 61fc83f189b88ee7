#include "driver/launch/output_paths.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "driver/launch/argument_index.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

namespace fs = std::filesystem;

struct Output {
  std::string flag, path;
  bool takes_dash = false;
  std::vector<InputFile::Role> continues;  // the inputs whose next value it is
  std::string argument;                    // of --save
};

std::vector<Output> outputs_of(const OutputRequest& files, const OutputContext& context) {
  std::vector<Output> outputs;
  const auto add = [&](const std::optional<std::string>& path, Output output) {
    if (!path) return;
    output.path = *path;
    outputs.push_back(std::move(output));
  };
  add(files.json, {.flag = "--json", .takes_dash = true});
  add(files.html, {.flag = "--html"});
  add(files.trace, {.flag = "--trace"});
  add(files.csv, {.flag = "--csv", .takes_dash = true});
  add(files.junit, {.flag = "--junit"});
  add(files.emit, {.flag = "--emit", .takes_dash = true});
  add(files.out, {.flag = "--out",
                  .continues = {context.out_is_a_chip ? InputFile::Role::kChip : InputFile::Role::kAddend}});
  add(files.update,
      {.flag = "--update", .continues = {InputFile::Role::kChip, InputFile::Role::kBaseOfChip}});
  add(context.baseline, {.flag = "--update-baseline", .continues = {InputFile::Role::kBaseline}});
  for (const auto& [argument, path] : files.save)
    add(path,
        {.flag = "--save " + argument, .continues = {InputFile::Role::kArgument}, .argument = argument});
  return outputs;
}

void require_folder(const std::string& path) {
  std::error_code ignored;
  fs::path existing = fs::absolute(path, ignored);
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) existing = existing.parent_path();
  if (!fs::is_directory(existing, ignored))
    fail("cannot write into {}: {} is not a folder; choose another path", path, existing.string());
  located("--msprof " + path, [&] { require_writable(existing / "cubesim-trial"); });
}

// The same for every spelling of one place, whether or not a file is there yet.
std::string place_of(const std::string& path) {
  if (const auto descriptor = descriptor_named(path)) return fmt::format("descriptor {}", *descriptor);
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

void require_distinct(const std::vector<Output>& outputs) {
  std::map<std::string, std::string> flags_by_place;
  for (const Output& output : outputs) {
    const auto [other, is_new] = flags_by_place.emplace(place_of(output.path), output.flag);
    if (!is_new && other->first != "/dev/null")
      fail("{} and {} both write {}; give each its own file", other->second, output.flag, output.path);
  }
}

bool is_next_value(const Output& output, const InputFile& input, const Program* program) {
  if (std::ranges::count(output.continues, input.role) == 0) return false;
  if (input.role != InputFile::Role::kArgument) return true;
  return program != nullptr &&
         argument_index(*program, output.argument) == argument_index(*program, input.argument);
}

bool is_data(InputFile::Role role) {
  return role == InputFile::Role::kOperand || role == InputFile::Role::kAddend ||
         role == InputFile::Role::kArgument;
}

void require_no_loss(const Output& output, const InputFiles& inputs, const Program* program) {
  std::error_code ignored;
  if (descriptor_named(output.path) || !fs::is_regular_file(output.path, ignored)) return;
  std::vector<InputFile> replaced;
  std::ranges::copy_if(inputs.all(), std::back_inserter(replaced), [&](const InputFile& input) {
    return fs::equivalent(input.path, output.path, ignored);
  });
  const auto is_continued = [&](const InputFile& input) { return is_next_value(output, input, program); };
  const bool on_purpose = std::ranges::any_of(replaced, is_continued);
  for (const InputFile& input : replaced) {
    if (!is_continued(input) && !(on_purpose && is_data(input.role)))
      fail("{} would write over {}, which is {}; choose another path", output.flag, output.path,
           input.description);
  }
  if (on_purpose && extension_of(output.path) == ".safetensors" && count_safetensors(output.path) > 1)
    fail("{} would write over {}, and lose its other tensors; choose another path", output.flag, output.path);
}

}  // namespace

void check_output_paths(const OutputRequest& files, const InputFiles& inputs, const OutputContext& context) {
  std::vector<Output> outputs = outputs_of(files, context);
  for (const Output& output : outputs) {
    if (output.path == "-" && !output.takes_dash)
      fail("{} cannot go to standard output; name a file", output.flag);
    require_writable(output.path);
  }
  if (context.journal) outputs.push_back({.flag = "the sweep's journal", .path = *context.journal});
  if (files.msprof) {
    require_folder(*files.msprof);
    for (const std::string& name : msprof_names())
      outputs.push_back({.flag = "--msprof", .path = fs::path(*files.msprof) / name});
    outputs.push_back({.flag = "--msprof", .path = *files.msprof});
  }
  require_distinct(outputs);
  for (const Output& output : outputs) require_no_loss(output, inputs, context.program);

  if (files.emit && *files.emit != "-") {
    const std::string extension = extension_of(*files.emit);
    if (extension != ".tile" && extension != ".pb")
      fail("cannot save a program as {}; end the name with .tile or .pb", *files.emit);
  }
  for (const auto& [argument, path] : files.save) require_tensor_path(path);
}

bool writes_to_standard_output(const OutputRequest& files) {
  return std::ranges::any_of(outputs_of(files, {}), [](const Output& output) {
    return descriptor_named(output.path) == STDOUT_FILENO;
  });
}

}  // namespace cubesim
