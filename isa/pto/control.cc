// .pto functions, regions, loops, branches and flags.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/reader.h"

namespace cubesim::pto {
namespace {

const std::map<std::string, Pipe, std::less<>> kPipeWords = {
    {"PIPE_S", Pipe::kScalar}, {"PIPE_MTE2", Pipe::kMte2},     {"PIPE_MTE1", Pipe::kMte1},
    {"PIPE_M", Pipe::kCube},   {"PIPE_FIX", Pipe::kFixpipe},   {"PIPE_MTE3", Pipe::kMte3},
    {"PIPE_V", Pipe::kVector}, {"PIPE_ALL", Pipe::kAll},       {"TLOAD", Pipe::kMte2},
    {"TMOV_M2L", Pipe::kMte1}, {"TMOV_M2R", Pipe::kMte1},      {"TMOV_M2B", Pipe::kMte1},
    {"TMATMUL", Pipe::kCube},  {"TSTORE_ACC", Pipe::kFixpipe}, {"TMOV_M2S", Pipe::kFixpipe}};

// The fields of a flag, however each is wrapped.
void gather_fields(std::span<const Token> tokens, std::vector<Pipe>& pipes, std::optional<int64_t>& id) {
  constexpr std::string_view kEvent = "EVENT_ID";
  for (const Token& token : tokens) {
    if (token.is("loc")) return;
    if (const auto pipe = kPipeWords.find(token.text); pipe != kPipeWords.end())
      pipes.push_back(pipe->second);
    if (token.text.starts_with(kEvent)) id = to_integer(token.text.substr(kEvent.size()));
    gather_fields(token.inner, pipes, id);
  }
}

std::string argument_name(std::string name, const Program& program) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  if (!is_identifier(name)) name = "arg" + name;
  while (std::ranges::count(kSpaceNames, name) + std::ranges::count(kBuiltinNames, name) > 0 ||
         program.find_argument(name))
    name += '_';
  return name;
}

}  // namespace

void refuse(std::string_view what) {
  throw Refusal(
      fmt::format("{} is outside the cube subset of .pto that cubesim reads; run only the cube part, or "
                  "write it as a .tile program",
                  what));
}

void Reader::read_parameter(const Tokens& parameter) {
  if (parameter.size() < 3 || !parameter[0].text.starts_with('%'))
    fail("write each parameter as %name: type");
  const std::string name(parameter[0].text);
  const std::span<const Token> type = resolved(std::span(parameter).subspan(2));
  if (name.starts_with("%__pypto_spmd_block_")) {
    scopes_.back()[name] = Expr::variable(name.ends_with("idx") ? "block" : "blocks");
    return;
  }
  Argument argument{.name = argument_name(name.substr(1), program_), .is_scalar = !type[0].is("!pto.ptr")};
  if (!argument.is_scalar) {
    if (type.size() < 2 || type[1].inner.empty()) fail("'{}' points at no type; write !pto.ptr<f16>", name);
    argument.type = element_type(type[1].inner[0].text);
    scopes_.back()[name] = GmView{program_.arguments.size(), argument.type};
  } else if (const auto scalar_type = find_dtype(type[0].text);
             type[0].is("index") || type[0].is("i1") || (scalar_type && is_integer(*scalar_type))) {
    scopes_.back()[name] = Expr::variable(argument.name);
  } else {
    refuse(fmt::format("the parameter {} of type {}", name, type[0].text));
  }
  program_.arguments.push_back(std::move(argument));
}

void Reader::read_function(const MlirOperation& function) {
  line_ = function.line;
  scopes_.emplace_back();
  const auto parameters =
      std::ranges::find_if(function.tokens, [](const Token& token) { return token.is_group('('); });
  if (parameters == function.tokens.end()) fail("this function has no parameter list; add ()");
  for (const Tokens& parameter : comma_separated(parameters->inner)) read_parameter(parameter);
  std::set<std::string> taken;
  for (const Argument& argument : program_.arguments) taken.insert(argument.name);
  out_ = Builder(taken);
  const Token& body = *function.regions()[0];
  read_region(body, {});

  Kernel& kernel = program_.kernels[0];
  kernel.cube = out_.take();
  kernel.inferred_sync = !has_flags_;
  for (size_t i = 0; i < program_.arguments.size(); ++i) {
    Argument& argument = program_.arguments[i];
    if (dynamic_arguments_.contains(i)) argument.shape.reset();
    if (!argument.shape) argument.span = argument.is_scalar ? std::nullopt : std::optional<Expr>(0);
    // Nobody should have to give a value that nothing reads.
    const auto unused = [&](const auto& entry) {
      const Expr* expr = std::get_if<Expr>(&entry.second);
      return expr != nullptr && *expr == Expr::variable(argument.name) &&
             std::ranges::count(value_names(body.inner), entry.first) == 0;
    };
    if (argument.is_scalar && std::ranges::any_of(scopes_[0], unused)) argument.fallback = 0;
  }
}

std::vector<Expr> Reader::read_region(const Token& region, std::map<std::string, Value> scope) {
  scopes_.push_back(std::move(scope));
  std::vector<Expr> yielded;
  for (const MlirOperation& op : split_operations(region.inner)) {
    out_.set_line(line_ = op.line);
    if (op.name == "scf.yield") {
      for (const std::string& name : value_names(op.tokens)) yielded.push_back(scalar(name));
    } else if (op.name != "return" && op.name != "func.return") {
      read_operation(op);
    }
  }
  scopes_.pop_back();
  return yielded;
}

void Reader::read_operation(const MlirOperation& op) {
  const bool has_region = op.name == "scf.for" || op.name == "scf.if" || op.name == "pto.section.cube";
  if (has_region && op.regions().empty()) fail("{} has no body; write it in its usual form", op.name);
  if (op.name == "scf.for") return read_for(op);
  if (op.name == "scf.if") return read_if(op);
  if (has_region) {
    read_region(*op.regions()[0], {});
  } else if (!read_scalar(op) && !read_declaration(op) && !read_sync(op) && !read_data(op)) {
    refuse(fmt::format("the operation '{}'", op.name));
  }
}

void Reader::assign_all(const std::vector<Expr>& variables, const std::vector<Expr>& values) {
  if (values.size() != variables.size())
    fail("this region yields {} value(s), and {} are expected", values.size(), variables.size());
  std::vector<Expr> held = values;  // one may be made from another's old value
  for (size_t i = 0; i < held.size() && held.size() > 1; ++i) held[i] = out_.variable("next", held[i]);
  for (size_t i = 0; i < held.size(); ++i) out_.assign(variables[i], held[i]);
}

void Reader::read_for(const MlirOperation& op) {
  const Token& body = *op.regions()[0];
  const std::vector<std::string> names = value_names({op.tokens.data(), &body});
  if (names.size() < 4 || names.size() % 2 != 0 || op.results.size() > names.size() / 2 - 2)
    fail("write a loop as scf.for %i = %lo to %hi step %s");
  std::map<std::string, Value> scope;
  std::vector<Expr> carried;
  for (size_t i = 4; i < names.size(); i += 2)
    scope[names[i]] = carried.emplace_back(out_.variable("carried", scalar(names[i + 1])));
  const std::string hint = names[0].substr(1);
  out_.loop(is_identifier(hint) ? hint : "i", scalar(names[1]), scalar(names[2]), scalar(names[3]),
            [&](const Expr& index) {
              scope[names[0]] = index;
              assign_all(carried, read_region(body, scope));
            });
  for (size_t i = 0; i < op.results.size(); ++i) scopes_.back()[op.results[i]] = carried[i];
}

void Reader::read_if(const MlirOperation& op) {
  const std::vector<const Token*> regions = op.regions();
  const std::vector<std::string> names = value_names({op.tokens.data(), regions[0]});
  if (names.size() != 1) fail("write a branch as scf.if %condition {{ ... }}");
  std::vector<Expr> results;
  for (size_t i = 0; i < op.results.size(); ++i) results.push_back(out_.variable("chosen", 0));
  const bool has_else = regions.size() > 1 && regions[1][-1].is("else");
  out_.when(
      scalar(names[0]), [&] { assign_all(results, read_region(*regions[0], {})); },
      [&] { assign_all(results, has_else ? read_region(*regions[1], {}) : results); });
  for (size_t i = 0; i < results.size(); ++i) scopes_.back()[op.results[i]] = results[i];
}

bool Reader::read_sync(const MlirOperation& op) {
  const bool sets =
      op.name == "pto.set_flag" || op.name == "pto.set_flag_dyn" || op.name == "pto.record_event";
  const bool waits =
      op.name == "pto.wait_flag" || op.name == "pto.wait_flag_dyn" || op.name == "pto.wait_event";
  if (!sets && !waits && op.name != "pto.barrier" && op.name != "pto.barrier_sync") return false;
  std::vector<Pipe> pipes;
  std::optional<int64_t> id;
  gather_fields(op.tokens, pipes, id);
  if (!sets && !waits) {
    if (pipes.size() != 1) fail("{} needs one pipe, such as <PIPE_M>", op.name);
    out_.add(barrier(pipes[0]));
    return true;
  }
  const std::vector<std::string> dynamic_id = value_names(op.tokens);
  if (pipes.size() != 2 || (!id && dynamic_id.size() != 1))
    fail("{} needs two pipes of a cube core and an event id, as in [<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID0>]",
         op.name);
  has_flags_ = true;
  if (waits && pipes[1] == Pipe::kMte1 && pipes[0] == Pipe::kMte2) fill_pipe_ = Pipe::kMte1;
  const auto flag = sets ? set_flag : wait_flag;
  out_.add(flag(pipes[0], pipes[1], id ? Expr(*id) : scalar(dynamic_id[0])));
  return true;
}

}  // namespace cubesim::pto
