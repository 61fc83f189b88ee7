// .pto's loops, branches, sections and calls.
#include "base/error.h"
#include "isa/pto/choice.h"
#include "isa/pto/function.h"
#include "isa/pto/ops.h"

namespace cubesim::pto {
namespace {

const Token& body_of(const Operation& op) {
  if (op.bodies.empty()) fail("{} has no body; write it in its usual form", op.name);
  return *op.bodies[0];
}

void require_count(const std::vector<Value>& yielded, size_t expected) {
  if (yielded.size() != expected)
    fail("this region yields {} value(s), and {} are expected", yielded.size(), expected);
}

void read_for(Reader& reader, Operation& op) {
  const Token& body = body_of(op);
  const std::vector<std::string>& names = op.operands;
  if (names.size() < 4 || names.size() % 2 != 0 || op.results.size() > names.size() / 2 - 2)
    fail("write a loop as scf.for %i = %lo to %hi step %s");
  Names scope;
  std::vector<Value> variables;
  for (size_t i = 4; i < names.size(); i += 2)
    scope[names[i]] = variables.emplace_back(carried(reader, reader.value(names[i + 1])));
  const std::string hint = names[0].substr(1);
  reader.planner.enter_loop();
  reader.out.loop(is_identifier(hint) ? hint : "i", reader.scalar(names[1]), reader.scalar(names[2]),
                  reader.scalar(names[3]), [&](const Expr& index) {
                    scope[names[0]] = index;
                    const std::vector<Value> next = reader.read_region(body, scope);
                    require_count(next, variables.size());
                    hand_on(reader, variables, next);
                  });
  reader.planner.leave();
  for (size_t i = 0; i < op.results.size(); ++i) reader.define(op.results[i], variables[i]);
}

void read_if(Reader& reader, Operation& op) {
  body_of(op);
  if (op.operands.size() != 1) fail("write a branch as scf.if %condition {{ ... }}");
  const Expr condition = reader.scalar(op.operands[0]);
  std::array<std::vector<Value>, 2> yielded;
  const auto read_arm = [&](size_t arm) {
    if (arm < op.bodies.size()) yielded[arm] = reader.read_region(*op.bodies[arm], {});
    require_count(yielded[arm], op.results.size());
    for (Value& value : yielded[arm]) {
      value = held(reader, value);
      if (auto* const* tile = std::get_if<TileHandle*>(&value)) reader.planner.use(**tile);
    }
  };
  reader.planner.enter_branch();
  reader.out.when(
      condition, [&] { read_arm(0); }, [&] { read_arm(1); });
  reader.planner.leave();
  reader.set_line(op.line);
  // Where a constant decides, only one arm has been read.
  if (condition.constant()) yielded[condition.is(0) ? 0 : 1] = yielded[condition.is(0) ? 1 : 0];
  for (size_t i = 0; i < op.results.size(); ++i)
    reader.define(op.results[i], chosen(reader, condition, yielded[0][i], yielded[1][i]));
}

template <CoreKind kKind>
void read_section(Reader& reader, Operation& op) {
  reader.found.sections.insert(kKind);
  if (reader.kind == kKind) reader.read_region(body_of(op), {});
}

// The callee is written out in place. One of the other kind is empty on this core.
void read_call(Reader& reader, Operation& op) {
  if (op.tokens.empty() || !op.tokens[0].text.starts_with('@')) fail("write it as func.call @name(...)");
  const Function* callee = reader.file.find(op.tokens[0].text.substr(1));
  if (callee == nullptr)
    refuse(fmt::format("a call of {}, which has no body in this file,", op.tokens[0].text));
  if (callee->kind) reader.found.sections.insert(*callee->kind);
  if (callee->kind && callee->kind != reader.kind) {
    if (!op.results.empty())
      fail("@{} runs on the other kind of core, and so gives this one no value; call it there", callee->name);
    return;
  }
  const std::vector<Tokens> parameters = parameters_of(*callee);
  if (parameters.size() != op.operands.size())
    fail("@{} takes {} value(s), and is given {}; check the call", callee->name, parameters.size(),
         op.operands.size());
  Names scope;
  for (size_t i = 0; i < parameters.size(); ++i) {
    scope[std::string(parameters[i][0].text)] = reader.value(op.operands[i]);
    reader.found.asks_for_subblock |= parameters[i][0].is("%__pypto_spmd_subblock_idx");
  }
  // Each function has its own FIFO ids.
  std::map<int64_t, Fifo> fifos = reader.fifos;
  const std::vector<Value> returned = reader.read_region(*callee->operation.regions()[0], scope);
  reader.fifos = std::move(fifos);
  reader.set_line(op.line);
  if (!op.results.empty()) require_count(returned, op.results.size());
  for (size_t i = 0; i < op.results.size(); ++i) reader.define(op.results[i], returned[i]);
}

}  // namespace

OpTable control_ops() {
  return {{"scf.for", read_for},
          {"scf.if", read_if},
          {"pto.section.cube", read_section<CoreKind::kCube>},
          {"pto.section.vector", read_section<CoreKind::kVector>},
          {"func.call", read_call},
          {"call", read_call}};
}

}  // namespace cubesim::pto
