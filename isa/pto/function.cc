#include "isa/pto/function.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/integers.h"

namespace cubesim::pto {
namespace {

std::string argument_name(std::string name, const Program& program) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  if (!is_identifier(name)) name = "arg" + name;
  while (std::ranges::count(kSpaceNames, name) + std::ranges::count(kBuiltinNames, name) > 0 ||
         is_real_literal(name) || program.find_argument(name))
    name += '_';
  return name;
}

// These say what to run, and where, and were read when the function was chosen.
void check_attributes(Reader& reader, const MlirOperation& owner) {
  Operation op(owner);
  for (const char* key :
       {"pto.target_arch", "pto.device-spec", "pto.kernel_kind", "pto.kernel", "pto.aicore", "pto.entry"})
    op.attributes.take(key);
  reader.set_line(op.line);
  reader.report_unread(op.attributes, op.name);
}

void check_range(Reader& reader, const Expr& given, std::string_view type) {
  const std::optional<int> bits = integer_bits(type);
  if (!bits) return;
  reader.expect(equal(wrapped(given, *bits), given), FindingKind::kScalar,
                fmt::format("'{}' is {{}}, which its type, {}, cannot hold. Give a value that fits.",
                            given.name(), type),
                {given});
}

Value read_parameter(Reader& reader, const Tokens& parameter) {
  const std::string name(parameter[0].text);
  const std::span<const Token> type = reader.resolved(std::span(parameter).subspan(2));
  Attributes attributes;
  for (const Token& token : parameter) {
    if (token.is_group('{')) attributes.add(token.inner);
  }
  reader.report_unread(attributes, name);
  if (name.starts_with("%__pypto_spmd_block_"))
    return Expr::variable(name.ends_with("idx") ? "block" : "blocks");

  std::vector<Argument>& arguments = reader.program.arguments;
  arguments.push_back(
      {.name = argument_name(name.substr(1), reader.program), .is_scalar = !type[0].is("!pto.ptr")});
  Argument& argument = arguments.back();
  if (!argument.is_scalar) {
    if (type.size() < 2 || type[1].inner.empty()) fail("'{}' points at no type; write !pto.ptr<f16>", name);
    argument.type = element_type(type[1].inner[0].text);
    return GmView{arguments.size() - 1, argument.type};
  }
  const auto scalar_type = find_dtype(type[0].text);
  if (!integer_bits(type[0].text) && !(scalar_type && is_integer(*scalar_type)))
    refuse(fmt::format("the parameter {} of type {}", name, type[0].text));
  return Expr::variable(argument.name);
}

}  // namespace

void read_function(Reader& reader, const MlirOperation& function,
                   const std::vector<MlirOperation>& enclosing) {
  for (const MlirOperation& module : enclosing) check_attributes(reader, module);
  check_attributes(reader, function);
  const auto list =
      std::ranges::find_if(function.tokens, [](const Token& token) { return token.is_group('('); });
  if (list == function.tokens.end()) fail("this function has no parameter list; add ()");
  const std::vector<Tokens> parameters = comma_separated(list->inner);
  Scope scope;
  for (const Tokens& parameter : parameters) {
    if (parameter.size() < 3 || !parameter[0].text.starts_with('%'))
      fail("write each parameter as %name: type");
    scope[std::string(parameter[0].text)] = read_parameter(reader, parameter);
  }
  Program& program = reader.program;
  std::set<std::string> taken;
  for (const Argument& argument : program.arguments) taken.insert(argument.name);
  reader.out = Builder(taken);

  const Token& body = *function.regions()[0];
  const std::vector<std::string> mentioned = value_names(body.inner);
  for (const Tokens& parameter : parameters) {
    const Expr* given = std::get_if<Expr>(&scope.at(std::string(parameter[0].text)));
    const auto position = given == nullptr ? std::nullopt : program.find_argument(given->name());
    if (!position) continue;
    // Nobody should have to give a value that nothing reads.
    if (std::ranges::count(mentioned, parameter[0].text) == 0) program.arguments[*position].fallback = 0;
    reader.set_line(parameter[0].line);
    if (!parameter[2].text.starts_with('u')) check_range(reader, *given, parameter[2].text);
  }
  reader.read_region(body, scope);

  program.kernels[0].cube = reader.take_code();
  program.kernels[0].inferred_sync = !reader.found.has_flags;
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    Argument& argument = program.arguments[i];
    if (reader.dynamic_arguments.contains(i)) argument.shape.reset();
    if (!argument.shape) argument.span = argument.is_scalar ? std::nullopt : std::optional<Expr>(0);
  }
}

}  // namespace cubesim::pto
