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
  const Expr kept = type.starts_with('u') ? wrap_unsigned(given, *bits) : wrapped(given, *bits);
  reader.expect(equal(kept, given), FindingKind::kScalar,
                fmt::format("'{}' is {{}}, which its type, {}, cannot hold. Give a value that fits.",
                            given.name(), type),
                {given});
}

// PyPTO passes these as trailing arguments.
std::optional<Expr> launch_value(Reader& reader, const std::string& name) {
  if (name == "%__pypto_spmd_block_idx") return Expr::variable("block");
  if (name == "%__pypto_spmd_block_num") return Expr::variable("blocks");
  if (name != "%__pypto_spmd_subblock_idx") return std::nullopt;
  reader.found.asks_for_subblock = true;
  return Expr::variable("subblock");
}

Argument argument_for(const Program& program, const std::string& name, std::span<const Token> type) {
  Argument argument{.name = argument_name(name.substr(1), program), .is_scalar = !type[0].is("!pto.ptr")};
  if (!argument.is_scalar) {
    if (type.size() < 2 || type[1].inner.empty()) fail("'{}' points at no type; write !pto.ptr<f16>", name);
    argument.type = element_type(type[1].inner[0].text);
    return argument;
  }
  const auto scalar_type = find_dtype(type[0].text);
  argument.is_real = real_type(type[0].text).has_value();
  // A vector is where a merge puts its counts, which no operation reads.
  if (type[0].is("vector")) return {.name = argument.name, .is_scalar = true, .fallback = 0};
  if (!argument.is_real && !integer_bits(type[0].text) && !(scalar_type && is_integer(*scalar_type)))
    refuse(fmt::format("the parameter {} of type {}", name, type[0].text));
  // Nobody should have to give a value that nothing reads. This goes once something does.
  argument.fallback = 0;
  return argument;
}

// Returns the position of each parameter's argument, or nothing for one that the launch gives.
std::vector<std::optional<size_t>> bind_arguments(Reader& reader, const std::vector<Tokens>& parameters,
                                                  bool shared) {
  std::vector<Argument>& arguments = reader.program.arguments;
  std::vector<std::optional<size_t>> positions;
  size_t next = 0;
  for (const Tokens& parameter : parameters) {
    const std::string name(parameter[0].text);
    positions.emplace_back();
    if (launch_value(reader, name)) continue;
    Argument argument = argument_for(reader.program, name, reader.resolved(std::span(parameter).subspan(2)));
    if (!shared) {
      arguments.push_back(std::move(argument));
    } else if (next == arguments.size() || arguments[next].is_scalar != argument.is_scalar ||
               arguments[next].is_real != argument.is_real) {
      fail("{} has no counterpart in the cube function; give the two the same parameters, in one order",
           name);
    }
    positions.back() = next++;
  }
  return positions;
}

Value value_of_parameter(Reader& reader, const Tokens& parameter, size_t position, bool is_used) {
  Argument& argument = reader.program.arguments[position];
  const std::span<const Token> type = reader.resolved(std::span(parameter).subspan(2));
  if (!argument.is_scalar) return GmView{position, element_type(type[1].inner[0].text)};
  if (is_used && !type[0].is("vector")) argument.fallback.reset();
  Expr given = Expr::variable(argument.name, argument.is_real);
  if (argument.is_real) return rounded_to(*real_type(type[0].text), given);
  check_range(reader, given, type[0].text);
  return given;
}

}  // namespace

std::vector<Tokens> parameters_of(const Function& function) {
  const std::span<const Token> tokens = function.operation.tokens;
  const auto list = std::ranges::find_if(tokens, [](const Token& token) { return token.is_group('('); });
  if (list == tokens.end()) fail("@{} has no parameter list; add ()", function.name);
  std::vector<Tokens> parameters = comma_separated(list->inner);
  for (const Tokens& parameter : parameters) {
    if (parameter.size() < 3 || !parameter[0].text.starts_with('%'))
      fail("write each parameter as %name: type");
  }
  return parameters;
}

void read_function(Reader& reader, const Function& function, bool shares_arguments) {
  for (const MlirOperation& module : function.modules) check_attributes(reader, module);
  check_attributes(reader, function.operation);
  const std::vector<Tokens> parameters = parameters_of(function);
  const std::vector<std::optional<size_t>> positions = bind_arguments(reader, parameters, shares_arguments);
  std::set<std::string> taken;
  for (const Argument& argument : reader.program.arguments) taken.insert(argument.name);
  reader.out = Builder(taken);

  const Token& body = *function.operation.regions()[0];
  const std::vector<std::string> mentioned = value_names(body.inner);
  Names scope;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const std::string name(parameters[i][0].text);
    reader.set_line(parameters[i][0].line);
    Attributes attributes;
    for (const Token& token : parameters[i]) {
      if (token.is_group('{')) attributes.add(token.inner);
    }
    reader.report_unread(attributes, name);
    scope[name] = positions[i] ? value_of_parameter(reader, parameters[i], *positions[i],
                                                    std::ranges::count(mentioned, name) > 0)
                               : Value(*launch_value(reader, name));
  }
  reader.read_region(body, scope);
}

void settle_sizes(Program& program, const std::set<size_t>& dynamic_arguments) {
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    Argument& argument = program.arguments[i];
    if (dynamic_arguments.contains(i)) argument.shape.reset();
    if (!argument.shape) argument.span = argument.is_scalar ? std::nullopt : std::optional<Expr>(0);
  }
}

}  // namespace cubesim::pto
