#include "isa/program/instruction.h"

#include "base/error.h"
#include "isa/op/form.h"

namespace cubesim {
namespace {

Instruction flag(std::string_view name, Pipe from, Pipe to, const Expr& id) {
  Instruction instruction{.def = op_named(name), .attrs = {{Attr::kId, id}}};
  instruction.set_word(Attr::kPipe, from);
  instruction.set_word(Attr::kTo, to);
  return instruction;
}

Tile constant_part(const Operand& operand) {
  Tile tile{.space = operand.space, .type = operand.type, .layout = operand.layout};
  for (const OperandField& field : kOperandFields)
    tile.*field.value = (operand.*field.expression).constant().value_or(0);
  return tile;
}

}  // namespace

bool Instruction::takes_real(const Attr& attr) const {
  if (attr.kind != Attr::kLikeResult) return attr.kind == Attr::kReal;
  const Operand* out = tiles.find(Role::kOut);
  return out != nullptr && !is_integer(out->type);
}

void Instruction::set_real(const Attr& attr, double value) {
  if (Expr::real(value) != Expr::real(0)) attrs[attr] = Expr::real(value);
}

Op constant_part(const Instruction& instruction) {
  Op op{.def = instruction.def};
  for (const OperandDef& operand : instruction.def->operands) {
    if (instruction.tiles.contains(*operand.role)) op.operands[*operand.role].access = operand.access;
  }
  for (const auto& [role, operand] : instruction.tiles) op.operands[*role].tile = constant_part(operand);
  for (const auto& [attr, value] : instruction.attrs)
    op.attrs[*attr] = Scalar(instruction.value_of(*attr).constant().value_or(0));
  op.pipe = op.def->pipe(op);
  return op;
}

void check_form(const Instruction& instruction) {
  for (const auto& [attr, value] : instruction.attrs) {
    if (!instruction.takes_real(*attr)) require_integer(value);
  }
  for (const auto& [role, tile] : instruction.tiles) {
    for (const OperandField& field : kOperandFields) require_integer(tile.*field.expression);
  }
  check_form(constant_part(instruction));
  if ((instruction.def->read != nullptr) == instruction.result.empty())
    fail("only `read` sets a variable, and it must");
}

Instruction set_flag(Pipe from, Pipe to, const Expr& id) { return flag("set_flag", from, to, id); }

Instruction wait_flag(Pipe from, Pipe to, const Expr& id) { return flag("wait_flag", from, to, id); }

Instruction barrier(Pipe pipe) {
  Instruction instruction{.def = op_named("barrier")};
  instruction.set_word(Attr::kPipe, pipe);
  return instruction;
}

Instruction cross_set(Pipe pipe, const Expr& id, Scope scope) {
  Instruction instruction{.def = op_named("cross_set"), .attrs = {{Attr::kId, id}}};
  instruction.set_word(Attr::kPipe, pipe);
  instruction.set_word(Attr::kScope, scope);
  return instruction;
}

Instruction cross_wait(const Expr& id) { return {.def = op_named("cross_wait"), .attrs = {{Attr::kId, id}}}; }

Instruction claim(const Operand& tile, Pipe pipe) {
  Instruction instruction{.def = op_named("claim"), .tiles = {{Role::kOut, tile}}};
  instruction.set_word(Attr::kPipe, pipe);
  return instruction;
}

}  // namespace cubesim
