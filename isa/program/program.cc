#include "isa/program/program.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

struct Declared {
  bool is_real = false;
  bool is_array = false;

  bool operator==(const Declared&) const = default;
  std::string text() const {
    if (is_array) return is_real ? "an array of real numbers" : "an array of integers";
    return is_real ? "a real number" : "an integer";
  }
};
using Names = std::map<std::string, Declared>;

void require_name(const std::string& name, const Declared& used, const Names& names) {
  const auto found = names.find(name);
  if (found == names.end()) {
    std::vector<std::string> known;
    for (const auto& entry : names) known.push_back(entry.first);
    fail("'{}' is not defined here{}", name, did_you_mean(name, known));
  }
  if (found->second != used) {
    fail("'{}' is {}, and is used here as {}; {}", name, found->second.text(), used.text(),
         found->second.is_array ? "give it an index" : "convert it with `let`, or choose another name");
  }
}

void require_defined(const Expr& expr, const Names& names) {
  if (expr.is_variable()) return require_name(expr.name(), {expr.is_real()}, names);
  if (expr.operands().empty()) return;
  const bool indexes = expr.op() == Operator::kElement;
  if (indexes) require_name(expr.operands()[0].name(), {.is_real = expr.is_real(), .is_array = true}, names);
  for (const Expr& operand : std::span(expr.operands()).subspan(indexes ? 1 : 0))
    require_defined(operand, names);
}

void require_defined_integer(const Expr& expr, const Names& names) {
  require_defined(expr, names);
  require_integer(expr);
}

// A transfer may end in the buffers of the block's other kind of core.
bool crosses_cores(const Instruction& instruction, const Role& role, bool on_vector_core) {
  const auto is_own = [&](const Role& end) {
    return (instruction.tiles.at(end).space == Space::kUb) == on_vector_core;
  };
  const auto is_local = [&](const Role& end) { return instruction.tiles.at(end).space != Space::kGm; };
  return instruction.def->routed && role == Role::kOut && is_local(Role::kOut) && is_local(Role::kA) &&
         is_own(Role::kA) && !is_own(Role::kOut);
}

class SectionChecker {
 public:
  SectionChecker(const Program& program, const Names& given, bool vector)
      : program_(program), given_(given), names_(given), vector_(vector) {}

  void check(const Body& body) {
    for (const Statement& statement : body) {
      located(fmt::format("{}:{}", program_.file, statement.line),
              [&] { std::visit([&](const auto& what) { check_head(what); }, statement.what); });
      if (const auto* loop = std::get_if<For>(&statement.what)) check(loop->body);
      if (const auto* branch = std::get_if<If>(&statement.what)) {
        check(branch->then);
        check(branch->otherwise);
      }
    }
  }

 private:
  void define(const std::string& name, const Declared& as) {
    if (given_.contains(name) || !is_identifier(name)) fail("'{}' cannot be set; choose another name", name);
    const Declared& before = names_.try_emplace(name, as).first->second;
    if (before != as)
      fail(
          "'{}' is {}, so it cannot become {}; choose another name, or start it with a value of that type, "
          "such as 0.0",
          name, before.text(), as.text());
  }

  void check_head(const Let& let) {
    require_defined(let.value, names_);
    if (!let.index) return define(let.name, {let.value.is_real()});
    require_defined_integer(*let.index, names_);
    require_name(let.name, {.is_real = let.value.is_real(), .is_array = true}, names_);
  }
  void check_head(const LocalArray& array) {
    if (names_.contains(array.name)) fail("'{}' is already defined; choose another name", array.name);
    define(array.name, {.is_real = array.is_real, .is_array = true});
    if (array.size < 1 || array.size > kMaxLocalElements - elements_) {
      fail(
          "'{}' has {} elements; give it 1 or more, and all of a section's arrays no more than the limit of "
          "{}",
          array.name, array.size, kMaxLocalElements);
    }
    elements_ += array.size;
  }
  void check_head(const For& loop) {
    for (const Expr& bound : {loop.begin, loop.end, loop.step}) require_defined_integer(bound, names_);
    define(loop.name, {});
  }
  void check_head(const If& branch) { require_defined_integer(branch.condition, names_); }

  void check_head(const Check& check) {
    require_defined_integer(check.condition, names_);
    for (const Expr& value : check.values) require_defined(value, names_);
    size_t places = 0;
    for (size_t at = 0; (at = check.message.find("{}", at)) != std::string::npos; at += 2) ++places;
    if (places < check.values.size())
      fail("this check has {} values; give its message a {{}} for each", check.values.size());
  }

  void check_head(const Instruction& instruction) {
    check_form(instruction);
    for (const auto& [attr, value] : instruction.attrs) require_defined(value, names_);
    for (const auto& [role, tile] : instruction.tiles) {
      for (const OperandField& field : kOperandFields) require_defined(tile.*field.expression, names_);
      if (!tile.owner.is(0) && (vector_ || tile.space != Space::kUb))
        fail("only the cube core names the owner of a tile, and only in UB; remove `of`");
      if (tile.space == Space::kGm) {
        const auto found = program_.find_argument(tile.argument);
        if (!found || program_.arguments[*found].is_scalar)
          fail("'{}' is not a GM argument; declare it", tile.argument);
      } else if ((tile.space == Space::kUb) != vector_ && !crosses_cores(instruction, *role, vector_)) {
        fail("a {} core has no {}; move this to the {} section", vector_ ? "vector" : "cube",
             title_of(tile.space), vector_ ? "cube" : "vector");
      }
    }
    if (!instruction.result.empty()) define(instruction.result, {instruction.gives_real()});
  }

  const Program& program_;
  const Names& given_;
  Names names_;
  bool vector_;
  int64_t elements_ = 0;
};

Names check_arguments(const Program& program) {
  Names scalars;
  std::set<std::string> all(kBuiltinNames.begin(), kBuiltinNames.end());
  all.insert(kSpaceNames.begin(), kSpaceNames.end());
  for (const Argument& argument : program.arguments) {
    if (!all.insert(argument.name).second || !is_identifier(argument.name)) {
      fail("the argument name '{}' is taken or is not a name; choose another", argument.name);
    }
    if (argument.is_scalar) scalars[argument.name].is_real = argument.is_real;
    if (argument.fallback && !argument.is_real) require_integer(*argument.fallback);
  }
  for (const Kernel& kernel : program.kernels) require_defined_integer(kernel.blocks, scalars);
  scalars["blocks"] = {};
  for (const Argument& argument : program.arguments) {
    for (const Expr& extent : argument.shape.value_or(std::vector<Expr>()))
      require_defined_integer(extent, scalars);
    if (argument.span) require_defined_integer(*argument.span, scalars);
    if (argument.nz && (!argument.shape || argument.shape->size() < 2 || argument.span)) {
      fail("'{}' is nz, so it needs a shape of two axes or more", argument.name);
    }
  }
  for (const std::string& name : kBuiltinNames) scalars[name] = {};
  return scalars;
}

void add_uses(const Program& program, const Kernel& kernel, std::vector<ArgumentUse>& uses) {
  for (const Body* section : {&kernel.cube, &kernel.vector}) {
    for_each_instruction(*section, [&](const Instruction& instruction, int /*line*/) {
      for (const auto& [role, tile] : instruction.tiles) {
        if (tile.space != Space::kGm) continue;
        ArgumentUse& use = uses[*program.find_argument(tile.argument)];
        use.written |= instruction.def->find(*role)->access != Access::kRead;
        if (instruction.def->read != nullptr)
          (instruction.gives_real() ? use.read_as_real : use.read_as_scalar) = true;
      }
    });
  }
}

}  // namespace

std::optional<size_t> Program::find_argument(std::string_view name) const {
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  return found == arguments.end() ? std::nullopt : std::optional<size_t>(found - arguments.begin());
}

FindingKind parse_finding_kind(std::string_view name) {
  std::vector<std::string> names;
  while (!name_of(FindingKind(names.size())).empty()) names.emplace_back(name_of(FindingKind(names.size())));
  return FindingKind(choose("kind of finding", name, names));
}

bool is_identifier(std::string_view name) {
  const auto in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80;
  };
  return !name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, in_name);
}

void for_each_instruction(const Body& body, const std::function<void(const Instruction&, int)>& visit) {
  for (const Statement& statement : body) {
    if (const auto* instruction = std::get_if<Instruction>(&statement.what))
      visit(*instruction, statement.line);
    if (const auto* loop = std::get_if<For>(&statement.what)) for_each_instruction(loop->body, visit);
    if (const auto* branch = std::get_if<If>(&statement.what)) {
      for_each_instruction(branch->then, visit);
      for_each_instruction(branch->otherwise, visit);
    }
  }
}

bool shares_buffers(const Kernel& kernel) {
  bool shares = false;
  for (const Body* section : {&kernel.cube, &kernel.vector}) {
    for_each_instruction(*section, [&](const Instruction& instruction, int /*line*/) {
      shares |= crosses_cores(instruction, Role::kOut, section == &kernel.vector);
    });
  }
  return shares;
}

std::vector<ArgumentUse> argument_uses(const Program& program, const Kernel& kernel) {
  std::vector<ArgumentUse> uses(program.arguments.size());
  add_uses(program, kernel, uses);
  return uses;
}

std::vector<ArgumentUse> argument_uses(const Program& program) {
  std::vector<ArgumentUse> uses(program.arguments.size());
  for (const Kernel& kernel : program.kernels) add_uses(program, kernel, uses);
  return uses;
}

void check_program(const Program& program) {
  if (program.kernels.empty())
    fail("{}:1: there is no kernel here; write `kernel name(...) {{ ... }}`", program.file);
  const Names given = located(program.file, [&] { return check_arguments(program); });
  for (const Kernel& kernel : program.kernels) {
    if (kernel.per_vector_core && (!kernel.cube.empty() || shares_buffers(kernel)))
      fail("{}: kernel '{}' is per_vector_core, so it has no cube core to use; remove one or the other",
           program.file, kernel.name);
    SectionChecker(program, given, false).check(kernel.cube);
    SectionChecker(program, given, true).check(kernel.vector);
  }
}

}  // namespace cubesim
