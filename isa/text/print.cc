#include "base/error.h"
#include "base/text.h"
#include "isa/text/tile_text.h"

namespace cubesim {
namespace {

const char* scalar_type(bool is_real) { return is_real ? "real" : "int"; }

std::string declaration(const Argument& argument) {
  if (argument.is_scalar)
    return argument.name + ": " + scalar_type(argument.is_real) +
           (argument.fallback ? " = " + argument.fallback->text() : "");
  std::string text = fmt::format("{}: {}", argument.name, name_of(argument.type));
  if (argument.shape) {
    std::vector<std::string> extents;
    for (const Expr& extent : *argument.shape) extents.push_back(extent.text());
    text += "[" + join(extents) + "]";
  }
  return text + (argument.nz ? " nz" : "") + (argument.span ? " span " + argument.span->text() : "");
}

std::string value_text(const Attr& attr, const Expr& value, int context_precedence) {
  const Scalar constant(value.constant().value_or(0));
  if (attr.kind == Attr::kWord) return (*attr.words)[constant.integer()];
  if (attr.kind == Attr::kReal && value.constant())
    return fmt::format("{}", Scalar(*real_of(value).constant()).real());
  return value.text(context_precedence);
}

std::string setting(const AttrDef& field, const Expr& value) {
  // Tighter than any operator, so that a named setting's expression stands in brackets.
  constexpr int kBracketed = 9;
  if (!field.after)
    return fmt::format(" {}={}", field.attr->name, value_text(*field.attr, value, kBracketed));
  std::string text = value_text(*field.attr, value, 0);
  if (field.after->empty()) return text;
  return fmt::format("{}{} {}", *field.after == "," ? "" : " ", *field.after, text);
}

std::string check_text(const Check& check) {
  std::string text = fmt::format("check {} else {} {} \"", check.condition.text(),
                                 kSeverityNames[static_cast<size_t>(check.severity)], name_of(check.kind));
  for (const char letter : check.message) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  text += '"';
  for (const Expr& value : check.values) text += ", " + value.text();
  return text;
}

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string print() {
    line(0, fmt::format("version {}", kProgramVersion));
    if (!program_.chip.empty()) line(0, "chip " + program_.chip);
    for (const Kernel& kernel : program_.kernels) {
      std::vector<std::string> arguments;
      for (const Argument& argument : program_.arguments) {
        arguments.push_back(&kernel == program_.kernels.data() ? declaration(argument) : argument.name);
      }
      line(0, fmt::format("\nkernel {}({}) blocks {}{}{} {{", kernel.name, join(arguments),
                          kernel.blocks.text(), kernel.per_vector_core ? " per_vector_core" : "",
                          kernel.inferred_sync ? " infer_sync" : ""));
      if (kernel.vector.empty()) {
        body(1, kernel.cube);
      } else {
        if (!kernel.cube.empty()) block(1, "cube", kernel.cube);
        block(1, "vector", kernel.vector);
      }
      line(0, "}");
    }
    return std::move(text_);
  }

 private:
  void line(size_t depth, const std::string& text) {
    text_.append(2 * depth, ' ').append(text).push_back('\n');
  }

  void block(size_t depth, const std::string& head, const Body& statements, const Body& otherwise = {}) {
    line(depth, head + " {");
    body(depth + 1, statements);
    if (otherwise.empty()) return line(depth, "}");
    block(depth, "} else", otherwise);
  }

  void body(size_t depth, const Body& statements) {
    for (const Statement& statement : statements) {
      if (!statement.comment.empty()) line(depth, "# " + statement.comment);
      if (const auto* let = std::get_if<Let>(&statement.what)) {
        const std::string index = let->index ? "[" + let->index->text() + "]" : "";
        line(depth, fmt::format("let {}{} = {}", let->name, index, let->value.text()));
      } else if (const auto* array = std::get_if<LocalArray>(&statement.what)) {
        line(depth, fmt::format("array {}: {}[{}]", array->name, scalar_type(array->is_real), array->size));
      } else if (const auto* loop = std::get_if<For>(&statement.what)) {
        block(depth,
              fmt::format("for {} in {} to {}{}", loop->name, loop->begin.text(), loop->end.text(),
                          loop->step.is(1) ? "" : " step " + loop->step.text()),
              loop->body);
      } else if (const auto* branch = std::get_if<If>(&statement.what)) {
        block(depth, "if " + branch->condition.text(), branch->then, branch->otherwise);
      } else if (const auto* check = std::get_if<Check>(&statement.what)) {
        line(depth, check_text(*check));
      } else {
        line(depth, instruction(std::get<Instruction>(statement.what)));
      }
    }
  }

  std::string operand(const Operand& tile) const {
    const bool global = tile.space == Space::kGm;
    if (global && tile == indexed_argument(program_.arguments[*program_.find_argument(tile.argument)],
                                           {tile.row, tile.col})) {
      return fmt::format("{}[{}, {}]", tile.argument, tile.row.text(), tile.col.text());
    }
    std::string text =
        fmt::format("{}[{}]:{}[{}, {}]", global ? tile.argument : name_of(tile.space), tile.address.text(),
                    name_of(tile.type), tile.box_rows.text(), tile.box_cols.text());
    if (tile.layout != Layout::kNative) text += " " + name_of(tile.layout);
    if (!tile.pitch.is(0)) text += " pitch " + tile.pitch.text();
    if (!tile.step.is(1)) text += " step " + tile.step.text();
    if (!tile.owner.is(0)) text += " of " + tile.owner.text();
    if (!tile.row.is(0) || !tile.col.is(0))
      text += fmt::format(" at [{}, {}]", tile.row.text(), tile.col.text());
    return text;
  }

  std::string instruction(const Instruction& instruction) const {
    std::string text = instruction.def->name + " " + instruction.result;
    for (const OperandDef& field : instruction.def->operands) {
      const Role& role = *field.role;
      if (!instruction.tiles.contains(role)) continue;
      if (role == Role::kA) text += " <- ";
      if (role == Role::kB) text += ", ";
      if (!is_positional(role)) text += fmt::format(" {}=", role.name);
      text += operand(instruction.tiles.at(role));
    }
    for (const AttrDef& field : instruction.def->attrs) {
      if (const Expr* value = instruction.attrs.find(*field.attr)) text += setting(field, *value);
    }
    return text;
  }

  const Program& program_;
  std::string text_;
};

}  // namespace

std::string print_tile(const Program& program) { return Printer(program).print(); }

}  // namespace cubesim
