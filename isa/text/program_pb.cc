#include "isa/text/program_pb.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/text/program.pb.h"

namespace cubesim {
namespace {

using Statements = google::protobuf::RepeatedPtrField<pb::Statement>;

constexpr int kMaxLine = 1 << 24;

void write(const Expr& expr, pb::Expr* out) {
  for (const Expr& operand : expr.operands()) write(operand, out);
  pb::Expr::Term* term = out->add_terms();
  if (expr.constant() && expr.is_real()) {
    term->set_real(Scalar(*expr.constant()).real());
  } else if (expr.constant()) {
    term->set_constant(*expr.constant());
  } else if (expr.is_variable() && expr.is_real()) {
    term->set_real_variable(expr.name());
  } else if (expr.is_variable()) {
    term->set_variable(expr.name());
  } else {
    term->set_op(kOperatorNames[static_cast<size_t>(expr.op())]);
  }
}

Expr read_leaf(const pb::Expr::Term& term) {
  if (term.has_variable()) return Expr::variable(term.variable());
  if (term.has_real_variable()) return Expr::variable(term.real_variable(), true);
  return term.has_real() ? Expr::real(term.real()) : Expr(term.constant());
}

Expr read(const pb::Expr& in) {
  std::vector<Expr> stack;
  for (const pb::Expr::Term& term : in.terms()) {
    if (!term.has_op()) {
      stack.push_back(read_leaf(term));
      continue;
    }
    const auto op = Operator(choose("operator", term.op(), kOperatorNames));
    if (stack.size() < arity(op)) fail("'{}' lacks an operand; write the program again", term.op());
    const auto first = stack.end() - static_cast<int>(arity(op));
    const Expr value(op, {first, stack.end()});
    stack.erase(first, stack.end());
    stack.push_back(value);
  }
  if (stack.size() != 1) fail("an expression is missing or incomplete; write the program again");
  return stack[0];
}

void write(const Instruction& instruction, pb::Instruction* out) {
  out->set_opcode(instruction.def->name);
  for (const auto& [role, tile] : instruction.tiles) {
    pb::Operand* operand = out->add_tiles();
    operand->set_role(std::string(role->name));
    operand->set_space(name_of(tile.space));
    operand->set_argument(tile.argument);
    operand->set_type(std::string(name_of(tile.type)));
    if (tile.layout != Layout::kNative) operand->set_layout(name_of(tile.layout));
    write(tile.address, operand->mutable_address());
    write(tile.box_rows, operand->mutable_box_rows());
    write(tile.box_cols, operand->mutable_box_cols());
    write(tile.row, operand->mutable_row());
    write(tile.col, operand->mutable_col());
    write(tile.pitch, operand->mutable_pitch());
    write(tile.step, operand->mutable_step());
    if (!tile.owner.is(0)) write(tile.owner, operand->mutable_owner());
  }
  for (const auto& [attr, value] : instruction.attrs) {
    const Scalar constant(instruction.value_of(*attr).constant().value_or(0));
    // These two have fields of their own, in which 0 means that they are absent.
    if (constant.integer() != 0 && (*attr == Attr::kP || *attr == Attr::kQ)) {
      if (*attr == Attr::kP) out->set_p(constant.real());
      if (*attr == Attr::kQ) out->set_q(constant.real());
      continue;
    }
    pb::Instruction::Setting* setting = out->add_settings();
    setting->set_name(std::string(attr->name));
    if (attr->kind == Attr::kWord) {
      setting->set_word((*attr->words)[constant.integer()]);
    } else {
      write(value, setting->mutable_value());
    }
  }
  out->set_result(instruction.result);
}

Operand read(const pb::Operand& in) {
  return {
      .space = Space(choose("space", in.space(), kSpaceNames)),
      .argument = in.argument(),
      .type = parse_dtype(in.type()),
      .layout = in.layout().empty() ? Layout::kNative : Layout(choose("layout", in.layout(), kLayoutNames)),
      .address = read(in.address()),
      .box_rows = read(in.box_rows()),
      .box_cols = read(in.box_cols()),
      .row = read(in.row()),
      .col = read(in.col()),
      .pitch = read(in.pitch()),
      .owner = in.has_owner() ? read(in.owner()) : 0,
      .step = read(in.step())};
}

Instruction read(const pb::Instruction& in) {
  const OpDef& def = choose_op(in.opcode());
  std::vector<std::string> roles;
  std::vector<std::string> attrs;
  std::ranges::transform(def.operands, std::back_inserter(roles),
                         [](const OperandDef& field) { return std::string(field.role->name); });
  std::ranges::transform(def.attrs, std::back_inserter(attrs),
                         [](const AttrDef& field) { return std::string(field.attr->name); });

  Instruction instruction{.def = &def, .result = in.result()};
  for (const pb::Operand& tile : in.tiles())
    instruction.tiles[*def.operands[choose("operand", tile.role(), roles)].role] = read(tile);
  for (const pb::Instruction::Setting& setting : in.settings()) {
    const Attr& attr = *def.attrs[choose("setting", setting.name(), attrs)].attr;
    instruction.attrs[attr] =
        attr.kind == Attr::kWord
            ? Expr(static_cast<int64_t>(choose(setting.name(), setting.word(), *attr.words)))
            : read(setting.value());
  }
  if (def.takes(Attr::kP)) instruction.set_real(Attr::kP, in.p());
  if (def.takes(Attr::kQ)) instruction.set_real(Attr::kQ, in.q());
  return instruction;
}

void write(const Check& check, pb::Statement::Check* out) {
  write(check.condition, out->mutable_condition());
  out->set_severity(kSeverityNames[static_cast<size_t>(check.severity)]);
  out->set_kind(std::string(name_of(check.kind)));
  out->set_message(check.message);
  for (const Expr& value : check.values) write(value, out->add_values());
}

Check read(const pb::Statement::Check& in) {
  Check check{.condition = read(in.condition()),
              .severity = Severity(choose("severity", in.severity(), kSeverityNames)),
              .kind = parse_finding_kind(in.kind()),
              .message = in.message()};
  for (const pb::Expr& value : in.values()) check.values.push_back(read(value));
  return check;
}

void write(const Body& body, Statements* statements) {
  for (const Statement& statement : body) {
    pb::Statement* out = statements->Add();
    out->set_line(statement.line);
    if (const auto* let = std::get_if<Let>(&statement.what)) {
      out->mutable_let()->set_name(let->name);
      write(let->value, out->mutable_let()->mutable_value());
      if (let->index) write(*let->index, out->mutable_let()->mutable_index());
    } else if (const auto* array = std::get_if<LocalArray>(&statement.what)) {
      out->mutable_array()->set_name(array->name);
      out->mutable_array()->set_is_real(array->is_real);
      out->mutable_array()->set_size(array->size);
    } else if (const auto* loop = std::get_if<For>(&statement.what)) {
      out->mutable_loop()->set_name(loop->name);
      write(loop->begin, out->mutable_loop()->mutable_begin());
      write(loop->end, out->mutable_loop()->mutable_end());
      write(loop->step, out->mutable_loop()->mutable_step());
      write(loop->body, out->mutable_loop()->mutable_body());
    } else if (const auto* branch = std::get_if<If>(&statement.what)) {
      write(branch->condition, out->mutable_branch()->mutable_condition());
      write(branch->then, out->mutable_branch()->mutable_then());
      write(branch->otherwise, out->mutable_branch()->mutable_otherwise());
    } else if (const auto* check = std::get_if<Check>(&statement.what)) {
      write(*check, out->mutable_check());
    } else {
      write(std::get<Instruction>(statement.what), out->mutable_instruction());
    }
  }
}

Body read(const Statements& statements) {
  Body body;
  for (const pb::Statement& in : statements) {
    Statement& statement = body.emplace_back();
    statement.line = std::clamp(in.line(), 1, kMaxLine);
    if (in.has_let()) {
      const auto& let = in.let();
      statement.what = Let{let.name(), read(let.value()),
                           let.has_index() ? std::optional(read(let.index())) : std::nullopt};
    } else if (in.has_array()) {
      statement.what = LocalArray{in.array().name(), in.array().is_real(), in.array().size()};
    } else if (in.has_loop()) {
      const auto& loop = in.loop();
      statement.what =
          For{loop.name(), read(loop.begin()), read(loop.end()), read(loop.step()), read(loop.body())};
    } else if (in.has_branch()) {
      statement.what =
          If{read(in.branch().condition()), read(in.branch().then()), read(in.branch().otherwise())};
    } else if (in.has_check()) {
      statement.what = read(in.check());
    } else {
      statement.what = read(in.instruction());
    }
  }
  return body;
}

Argument read(const pb::Argument& in) {
  Argument argument{
      .name = in.name(), .is_scalar = in.type().empty(), .is_real = in.is_real(), .nz = in.nz()};
  if (!argument.is_scalar) argument.type = parse_dtype(in.type());
  if (in.has_fallback()) argument.fallback = Expr::of_register(in.fallback(), in.is_real());
  if (in.has_span()) argument.span = read(in.span());
  if (in.has_shape()) argument.shape.emplace();
  for (const pb::Expr& extent : in.shape().extents()) argument.shape->push_back(read(extent));
  return argument;
}

}  // namespace

std::string encode_program(const Program& program) {
  pb::Program out;
  out.set_version(kProgramVersion);
  out.set_chip(program.chip);
  out.set_source(program.source);
  for (const Argument& argument : program.arguments) {
    pb::Argument* entry = out.add_arguments();
    entry->set_name(argument.name);
    entry->set_nz(argument.nz);
    if (!argument.is_scalar) entry->set_type(std::string(name_of(argument.type)));
    entry->set_is_real(argument.is_real);
    if (argument.fallback) entry->set_fallback(argument.fallback_register());
    if (argument.span) write(*argument.span, entry->mutable_span());
    if (!argument.shape) continue;
    pb::Argument::Shape* shape = entry->mutable_shape();
    for (const Expr& extent : *argument.shape) write(extent, shape->add_extents());
  }
  for (const Kernel& kernel : program.kernels) {
    pb::Kernel* entry = out.add_kernels();
    entry->set_name(kernel.name);
    entry->set_inferred_sync(kernel.inferred_sync);
    entry->set_per_vector_core(kernel.per_vector_core);
    write(kernel.blocks, entry->mutable_blocks());
    write(kernel.cube, entry->mutable_cube());
    write(kernel.vector, entry->mutable_vector());
  }
  return out.SerializeAsString();
}

Program decode_program(const std::string& bytes, const std::string& file) {
  Program program{.file = file};
  located(file, [&] {
    const google::protobuf::LogSilencer quiet;
    pb::Program in;
    if (!in.ParseFromString(bytes) || in.version() == 0)
      fail("this is not a whole cubesim program; write it again with --emit");
    if (in.version() != kProgramVersion)
      fail("this cubesim reads version {}, not {}; upgrade cubesim", kProgramVersion, in.version());
    program.chip = in.chip();
    program.source = in.source();
    for (const pb::Argument& argument : in.arguments()) program.arguments.push_back(read(argument));
    for (const pb::Kernel& kernel : in.kernels()) {
      program.kernels.push_back({kernel.name(), read(kernel.blocks()), kernel.inferred_sync(),
                                 kernel.per_vector_core(), read(kernel.cube()), read(kernel.vector())});
    }
  });
  check_program(program);
  return program;
}

}  // namespace cubesim
