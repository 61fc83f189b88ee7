#include "isa/pto/source_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cubesim::pto {
namespace {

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

bool has_in_attributes(const MlirOperation& op, std::string_view text) {
  for (size_t i = 1; i < op.tokens.size(); ++i) {
    if (op.tokens[i - 1].is("attributes") && op.tokens[i].text.find(text) != std::string_view::npos)
      return true;
  }
  return false;
}

std::optional<CoreKind> kind_of(const MlirOperation& op, std::optional<CoreKind> inherited) {
  if (has_in_attributes(op, "kernel_kind<vector>")) return CoreKind::kVector;
  return has_in_attributes(op, "kernel_kind<cube>") ? CoreKind::kCube : inherited;
}

// `outer` has what the modules around these tokens say.
void collect(const Tokens& tokens, const Function& outer, SourceFile& file) {
  for (const MlirOperation& op : split_operations(tokens)) {
    const auto regions = op.regions();
    if (op.name.starts_with('!') && !op.tokens.empty()) file.aliases[op.name] = op.tokens.subspan(1);
    if (op.name.starts_with('!') || op.name.starts_with('#')) continue;
    Function own = outer;
    own.chip = chip_of(op, outer.chip);
    own.kind = kind_of(op, outer.kind);
    if (op.name == "module" || op.name == "builtin.module") {
      if (regions.empty())
        fail("{}:{}: this module has no body; write it in MLIR's usual form, module {{ ... }}", file.name,
             op.line);
      own.modules.push_back(op);
      collect(regions[0]->inner, own, file);
    } else if (op.name != "func.func") {
      fail("{}:{}: expected a module or a func.func but found '{}'; is this a .pto file?", file.name, op.line,
           op.name);
    } else if (!regions.empty()) {
      const auto name =
          std::ranges::find_if(op.tokens, [](const Token& token) { return token.text.starts_with('@'); });
      if (name == op.tokens.end()) fail("{}:{}: this function has no @name; give it one", file.name, op.line);
      own.name = name->text.substr(1);
      own.operation = op;
      own.is_private = op.tokens[0].is("private");
      own.is_entry = has_in_attributes(op, "pto.entry");
      file.functions.push_back(std::move(own));
    }
  }
}

// PyPTO names the two halves of a mixed kernel x_aic and x_aiv.
std::string stem_of(const std::string& name) {
  return name.ends_with("_aic") || name.ends_with("_aiv") ? name.substr(0, name.size() - 4) : name;
}

bool names_as_peer(const Function& function, const Function& other) {
  const Token* peer = find_value(function.operation.tokens, "peer_func");
  return peer != nullptr && peer->text == "@" + other.name;
}

std::vector<const Function*> with_its_peer(const Function& function, const std::vector<Function>& all) {
  for (const Function& other : all) {
    if (!function.kind || !other.kind || other.kind == function.kind) continue;
    if (!names_as_peer(function, other) && !names_as_peer(other, function) &&
        stem_of(function.name) != stem_of(other.name))
      continue;
    if (function.kind == CoreKind::kCube) return {&function, &other};
    return {&other, &function};
  }
  return {&function};
}

}  // namespace

SourceFile::SourceFile(const Tokens& tokens, std::string file_name) : name(std::move(file_name)) {
  collect(tokens, {}, *this);
  if (functions.empty()) fail("{}:1: there is no func.func with a body here; is this a .pto file?", name);
}

const Function* SourceFile::find(std::string_view function) const {
  const auto found = std::ranges::find(functions, function, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

std::vector<std::string> SourceFile::left_out(const std::vector<const Function*>& launched) const {
  std::vector<std::string> names;
  for (const Function& function : functions) {
    const auto is_or_calls_it = [&](const Function* one) {
      const std::string_view body = one->operation.regions()[0]->text;
      return one == &function || one->is_entry ||
             body.find("@" + function.name + "(") != std::string_view::npos;
    };
    if (!function.is_private && std::ranges::none_of(launched, is_or_calls_it))
      names.push_back("@" + function.name);
  }
  return names;
}

std::vector<const Function*> SourceFile::launched(const std::string& wanted) const {
  std::vector<std::string> names;
  for (const Function& function : functions) names.push_back(function.name);
  if (!wanted.empty()) {
    std::string bare = wanted.substr(wanted.starts_with('@') ? 1 : 0);
    if (find(bare) == nullptr && find(bare + "_aic") != nullptr) bare += "_aic";
    return with_its_peer(functions[located(name, [&] { return choose("kernel", bare, names); })], functions);
  }
  if (functions.size() == 1) return {functions.data()};
  using Test = bool (*)(const Function&);
  const std::array<Test, 3> by_preference = {
      [](const Function& one) { return one.is_entry; },
      [](const Function& one) { return !one.is_private && one.kind != CoreKind::kVector; },
      [](const Function& one) { return !one.is_private; }};
  for (const Test is_candidate : by_preference) {
    const auto first = std::ranges::find_if(functions, is_candidate);
    if (first == functions.end()) continue;
    std::vector<const Function*> launch = with_its_peer(*first, functions);
    const auto is_a_rival = [&](const Function& one) {
      return is_candidate(one) && std::ranges::count(launch, &one) == 0;
    };
    if (std::ranges::none_of(functions, is_a_rival)) return launch;
    break;
  }
  fail("{} has several functions; choose one with --kernel: {}", name, join(names));
}

}  // namespace cubesim::pto
