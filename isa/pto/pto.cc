// Finds the function and the target in a .pto file.
#include "isa/pto/pto.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/function.h"

namespace cubesim {
namespace {

struct Function {
  std::string name;
  MlirOperation operation;
  std::string chip;
  bool is_private, is_vector;
  std::vector<MlirOperation> modules;  // those around it
};

// The attributes of a module or a function, without its body.
const Token* attribute(const MlirOperation& op, std::string_view key) {
  for (size_t i = 1; i < op.tokens.size(); ++i) {
    const Token* found = op.tokens[i - 1].is("attributes") ? find_value(op.tokens[i].inner, key) : nullptr;
    if (found != nullptr) return found;
  }
  return nullptr;
}

std::string chip_of(const MlirOperation& op, const std::string& inherited) {
  const Token* device = attribute(op, "pto.device-spec");
  const Token* target = device != nullptr ? device : attribute(op, "pto.target_arch");
  if (target == nullptr) return inherited;
  std::string name = lower(target->text);
  for (const auto& [part, chip] : {std::pair("910b1", "910b1"),
                                   {"910b3", "910b3"},
                                   {"910b4", "910b4"},
                                   {"910b", "910b2"},
                                   {"a2", "910b2"},
                                   {"a3", "910c"},
                                   {"910", "910c"},
                                   {"950dt", "950dt"},
                                   {"950", "950pr"},
                                   {"a5", "950pr"},
                                   {"kirin9030", "kirin9030"}}) {
    if (name.find(part) != std::string::npos)
      return name.find("910_95") != std::string::npos ? "950pr" : chip;
  }
  return name;  // an unknown chip, unless --chip overrides it
}

void collect(const Tokens& tokens, const std::string& chip, const std::string& file,
             std::vector<Function>& functions, pto::Aliases& aliases) {
  for (const MlirOperation& op : split_operations(tokens)) {
    const auto regions = op.regions();
    if (op.name.starts_with('!') && !op.tokens.empty()) aliases[op.name] = op.tokens.subspan(1);
    if (op.name.starts_with('!') || op.name.starts_with('#')) continue;
    if (op.name == "module" || op.name == "builtin.module") {
      if (regions.empty())
        fail("{}:{}: this module has no body; write it in MLIR's usual form, module {{ ... }}", file,
             op.line);
      const size_t outside = functions.size();
      collect(regions[0]->inner, chip_of(op, chip), file, functions, aliases);
      for (Function& function : std::span(functions).subspan(outside)) function.modules.push_back(op);
    } else if (op.name != "func.func") {
      fail("{}:{}: expected a module or a func.func but found '{}'; is this a .pto file?", file, op.line,
           op.name);
    } else if (!regions.empty()) {
      const auto name =
          std::ranges::find_if(op.tokens, [](const Token& token) { return token.text.starts_with('@'); });
      if (name == op.tokens.end()) fail("{}:{}: this function has no @name; give it one", file, op.line);
      const Token* kind = attribute(op, "pto.kernel_kind");
      const bool vector = std::ranges::any_of(op.tokens, [&](const Token& token) {
        return kind != nullptr && token.text.find("kernel_kind<vector>") != std::string::npos;
      });
      functions.push_back(
          {std::string(name->text.substr(1)), op, chip_of(op, chip), op.tokens[0].is("private"), vector});
    }
  }
}

const Function& pick(const std::vector<Function>& functions, const std::string& wanted,
                     const std::string& file) {
  if (functions.empty()) fail("{}:1: there is no func.func with a body here; is this a .pto file?", file);
  std::vector<std::string> names;
  std::vector<const Function*> entries;
  for (const Function& function : functions) {
    names.push_back(function.name);
    if (!function.is_private && !function.is_vector) entries.push_back(&function);
  }
  if (!wanted.empty())
    return functions[located(
        file, [&] { return choose("kernel", wanted.substr(wanted.starts_with('@') ? 1 : 0), names); })];
  if (functions.size() == 1) return functions[0];
  if (entries.size() != 1) fail("{} has several functions; choose one with --kernel: {}", file, join(names));
  return *entries[0];
}

}  // namespace

Program parse_pto(std::string text, const std::string& file, const std::string& function,
                  const ChipFor& chip_for) {
  const Tokens tokens = tokenise_mlir(text, file);
  std::vector<Function> functions;
  pto::Aliases aliases;
  collect(tokens, "", file, functions, aliases);
  const Function& chosen = pick(functions, function, file);
  const CoreSpec chip = chip_for(chosen.chip);
  pto::Survey survey;
  const auto translate = [&] {
    Program program{.chip = chosen.chip,
                    .kernels = {{.name = is_identifier(chosen.name) ? chosen.name : "main"}},
                    .file = file};
    pto::Reader reader(program, chip, aliases, survey);
    try {
      pto::read_function(reader, chosen.operation, chosen.modules);
    } catch (const InputError& error) {
      fail("{}:{}: {}", file, reader.line(), error.what());
    }
    reader.found.addresses = reader.planner.plan(chip);
    survey = std::move(reader.found);
    return program;
  };
  translate();
  Program program = translate();
  program.source = std::move(text);
  check_program(program);
  return program;
}

}  // namespace cubesim
