#include "driver/launch/input_files.h"

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "models/chip_file.h"

namespace cubesim {

void InputFiles::add(InputFile file) { files_.push_back(std::move(file)); }

void InputFiles::add_operand(const std::string& text, const Options& options, InputFile file) {
  if (options.arrays.contains(text) || to_shape(text)) return;
  file.path = operand_path(text);
  add(std::move(file));
}

void InputFiles::add_named_by(const Options& options, const std::string& place) {
  const std::string where = place.empty() ? "" : " at " + place;
  for (const auto& [flag, values] : options.values()) {
    for (const std::string& value : values) {
      if (flag == "chip") {
        add_chip(value);
      } else if (flag == "program" || flag == "source") {
        add({.path = value, .description = "the program" + where});
      } else if (flag == "arg" || flag == "expect") {
        const size_t sign = value.find('=');
        const std::string name = trim(value.substr(0, sign));
        add_operand(trim(value.substr(sign + 1)), options,
                    {.role = flag == "arg" ? InputFile::Role::kArgument : InputFile::Role::kDefinition,
                     .description = fmt::format("the file of --{} {}{}", flag, name, where),
                     .argument = name});
      } else if (find_option(flag)->kind == OptionInfo::kInput) {
        add_operand(value, options,
                    {.role = flag == "c" ? InputFile::Role::kAddend : InputFile::Role::kOperand,
                     .description = fmt::format("the file of --{}{}", flag, where)});
      }
    }
  }
}

void InputFiles::add_chip(const std::string& chip) {
  // A pipe can be read only once, and nothing in it can be lost.
  std::error_code ignored;
  if (chip.empty() || std::filesystem::is_other(chip, ignored) || !chips_.insert(chip).second) return;
  std::vector<std::string> paths;
  try {
    paths = ChipFile::load(chip).paths();
  } catch (const InputError&) {
    paths = {chip};
  }
  for (const std::string& path : paths) {
    if (path == chip) {
      add({.path = path, .role = InputFile::Role::kChip, .description = "the chip's file"});
    } else {
      add({.path = path, .role = InputFile::Role::kBaseOfChip, .description = "a base of the chip " + chip});
    }
  }
}

void InputFiles::add_program(const std::string& path, const std::string& chip) {
  add({.path = path, .description = "the program"});
  add_chip(chip);
}

void InputFiles::add_possible_includes(const OutputRequest& files) {
  static const std::set<std::string> kExtensions = {".h",   ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp",
                                                    ".tpp", ".c",  ".cc",  ".cpp", ".cxx", ".cce", ".asc"};
  for (const std::optional<std::string>& path : {files.json, files.csv, files.html, files.junit}) {
    std::error_code ignored;
    if (path && kExtensions.contains(extension_of(std::filesystem::canonical(*path, ignored))))
      add({.path = *path, .description = "named like C or C++ that a program may include"});
  }
}

}  // namespace cubesim
