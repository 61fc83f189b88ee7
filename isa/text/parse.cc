#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "isa/text/cursor.h"
#include "isa/text/tile_text.h"

namespace cubesim {
namespace {

class Parser {
 public:
  Parser(Program& program, const ConstantValues& values)
      : program_(program), values_(values), in_(program.source, program.file) {}

  void parse() {
    try {
      for (in_.skip_line_ends(); in_.peek().kind != Token::kEnd; in_.skip_line_ends()) top_level();
    } catch (const InputError& error) {
      fail("{}:{}:{}: {}", program_.file, in_.last().line, in_.last().column, error.what());
    }
  }

 private:
  void top_level() {
    if (in_.accept("version")) {
      const Expr version = in_.expression();
      if (!version.is(kProgramVersion))
        fail("this cubesim reads version {}, not {}; upgrade cubesim", kProgramVersion, version.text());
    } else if (in_.accept("chip")) {
      if (in_.at_statement_end()) in_.unexpected("a chip's name");
      program_.chip = in_.take().text;
    } else if (in_.accept("kernel")) {
      kernel();
    } else if (!definition()) {
      in_.unexpected("'kernel', 'const', 'tile', 'chip' or 'version'");
    }
  }

  bool definition() {
    if (!in_.accept("const") && !in_.accept("tile")) return false;
    const bool is_tile = in_.last().is("tile");
    const std::string name = in_.name();
    if (in_.constants.contains(name) || variables_.contains(name) || program_.find_argument(name)) {
      fail("'{}' is already defined; choose another name", name);
    }
    in_.expect("=");
    if (is_tile) {
      tiles_.insert_or_assign(name, operand());
      return true;
    }
    Expr value = in_.expression();
    if (!value.constant()) fail("the constant '{}' depends on a variable; use `let`", name);
    if (const auto given = values_.find(name); given != values_.end()) {
      value = parse_scalar(given->second, value.is_real(),
                           fmt::format("--arg {} is '{}', but this constant", name, given->second));
      program_.overrides.insert(*given);
    }
    in_.constants[name] = value;
    return true;
  }

  std::string variable_name() {
    std::string name = in_.name();
    if (in_.constants.contains(name)) fail("'{}' is a constant; choose another name", name);
    variables_.insert(name);
    return name;
  }

  // The first setting of a variable gives it its type. Returns whether that is real.
  bool declare(const std::string& name, const Cursor::Variable& type) {
    return in_.variables.try_emplace(name, type).first->second.is_real;
  }

  // Kernels share the arguments that have one name, so the first declaration stands for all.
  void argument() {
    Argument argument{.name = variable_name()};
    const bool known = program_.find_argument(argument.name).has_value();
    if (known && !in_.peek().is(":")) return;
    if (known) fail("'{}' is already declared; give just its name here", argument.name);
    in_.expect(":");
    argument.is_real = in_.accept("real");
    argument.is_scalar = argument.is_real || in_.accept("int");
    if (argument.is_scalar) declare(argument.name, {argument.is_real});
    if (!argument.is_scalar) {
      argument.type = parse_dtype(in_.name());
      if (in_.accept("[")) argument.shape = in_.expressions("]");
      argument.nz = in_.accept("nz");
      if (in_.accept("span")) argument.span = in_.expression();
      if (in_.peek().is("="))
        fail(
            "'{0}' is a buffer, so it has no default; for a number, write `{0}: real = ...` or `{0}: int = "
            "...`",
            argument.name);
    } else if (in_.accept("=")) {
      argument.fallback = argument.is_real ? real_of(in_.real()) : in_.expression();
      if (!argument.fallback->constant()) fail("the default of '{}' must be a constant", argument.name);
    }
    program_.arguments.push_back(std::move(argument));
  }

  void kernel() {
    const auto outer_constants = in_.constants;
    Kernel kernel{.name = in_.name()};
    in_.variables.clear();
    for (const Argument& known : program_.arguments) {
      if (known.is_scalar) declare(known.name, {known.is_real});
    }
    in_.expect("(");
    for (in_.skip_line_ends(); !in_.accept(")"); in_.skip_line_ends()) {
      argument();
      in_.skip_line_ends();
      if (!in_.peek().is(")")) in_.expect(",");
    }
    if (in_.accept("blocks")) kernel.blocks = in_.expression();
    kernel.per_vector_core = in_.accept("per_vector_core");
    kernel.inferred_sync = in_.accept("infer_sync");
    kernel.per_vector_core |= in_.accept("per_vector_core");
    section_owner_ = &kernel;
    other_section_ = in_.variables;
    std::ranges::move(body(0), std::back_inserter(kernel.per_vector_core ? kernel.vector : kernel.cube));
    program_.kernels.push_back(std::move(kernel));
    in_.constants = outer_constants;
    variables_.clear();
  }

  Body body(int depth) {
    if (depth > kMaxNesting) fail("loops and branches nest past the limit of {}; flatten them", kMaxNesting);
    in_.skip_line_ends();
    in_.expect("{");
    Body statements;
    for (in_.skip_line_ends(); !in_.accept("}"); in_.skip_line_ends()) {
      if (in_.peek().kind == Token::kEnd) in_.unexpected("'}'");
      if (depth == 0 && in_.accept("cube")) {
        if (section_owner_->per_vector_core)
          fail("a per_vector_core kernel has no cube core; remove one or the other");
        std::ranges::move(body(1), std::back_inserter(statements));
      } else if (depth == 0 && in_.accept("vector")) {
        vector_section(statements);
      } else if (!definition()) {
        statements.push_back(statement(depth));
      }
      if (!in_.at_statement_end() && in_.last().kind != Token::kLineEnd)
        in_.unexpected("the end of the line");
    }
    return statements;
  }

  // Each section has its own variables.
  void vector_section(Body& around) {
    const bool apart = !section_owner_->per_vector_core;
    if (apart) std::swap(in_.variables, other_section_);
    std::ranges::move(body(1), std::back_inserter(apart ? section_owner_->vector : around));
    if (apart) std::swap(in_.variables, other_section_);
  }

  Let let() {
    Let let{.name = variable_name()};
    if (in_.accept("[")) {
      let.index = in_.expression();
      in_.expect("]");
    }
    in_.expect("=");
    let.value = in_.expression();
    if (declare(let.name, {let.value.is_real()})) let.value = real_of(let.value);
    return let;
  }

  LocalArray array() {
    LocalArray array{.name = variable_name()};
    in_.expect(":");
    array.is_real = in_.accept("real");
    if (!array.is_real && !in_.accept("int")) in_.unexpected("'int' or 'real'");
    in_.expect("[");
    const Expr size = in_.expression();
    require_integer(size);
    if (!size.constant()) fail("the size of '{}' must be a constant", array.name);
    array.size = *size.constant();
    in_.expect("]");
    in_.variables[array.name] = {.is_real = array.is_real, .is_array = true};
    return array;
  }

  Statement statement(int depth) {
    const int line = in_.peek().line;
    if (in_.accept("let")) return {let(), line};
    if (in_.accept("array")) return {array(), line};
    if (in_.accept("for")) {
      For loop{.name = variable_name()};
      in_.expect("in");
      loop.begin = in_.expression();
      in_.expect("to");
      loop.end = in_.expression();
      loop.step = in_.accept("step") ? in_.expression() : 1;
      declare(loop.name, {});
      loop.body = body(depth + 1);
      return {std::move(loop), line};
    }
    if (in_.accept("check")) return {check(), line};
    if (!in_.accept("if")) return {instruction(), line};
    If branch{.condition = in_.expression(), .then = body(depth + 1)};
    in_.skip_line_ends();
    if (in_.accept("else")) {
      const bool chained = in_.peek().is("if") && depth < kMaxNesting;
      branch.otherwise = chained ? Body{statement(depth + 1)} : body(depth + 1);
    }
    return {std::move(branch), line};
  }

  Check check() {
    Check check{.condition = in_.expression()};
    in_.expect("else");
    check.severity = Severity(choose("severity", in_.name(), kSeverityNames));
    check.kind = parse_finding_kind(in_.name());
    check.message = in_.quoted();
    while (in_.accept(",")) check.values.push_back(in_.expression());
    return check;
  }

  Expr value_of(const Instruction& instruction, const Attr& attr) {
    if (attr.kind == Attr::kWord) return static_cast<int64_t>(choose(attr.name, in_.name(), *attr.words));
    return instruction.takes_real(attr) ? in_.real() : in_.expression();
  }

  Instruction instruction() {
    const Token& first = in_.peek();
    Instruction instruction{.def = &choose_op(in_.name())};
    if (!instruction.def->operands.empty()) destination_and_sources(instruction);
    for (const AttrDef& field : instruction.def->attrs) {
      if (!field.after) continue;
      if (!field.after->empty()) in_.expect(*field.after);
      instruction.attrs[*field.attr] = value_of(instruction, *field.attr);
    }
    for (in_.accept(","); !in_.at_statement_end(); in_.accept(",")) setting(instruction);
    in_.blame(first);
    check_form(instruction);
    if (!instruction.result.empty()) declare(instruction.result, {instruction.gives_real()});
    return instruction;
  }

  void destination_and_sources(Instruction& instruction) {
    if (instruction.def->read != nullptr) {
      instruction.result = variable_name();
    } else {
      instruction.tiles[Role::kOut] = operand();
    }
    if (instruction.def->takes(Attr::kElement) || !in_.accept("<-")) return;
    instruction.tiles[Role::kA] = operand();
    if (in_.peek().is(",") && names_tile(1)) {
      in_.take();
      instruction.tiles[Role::kB] = operand();
    }
  }

  bool names_tile(size_t ahead) const {
    return in_.peek(ahead + 1).is("[") ||
           (tiles_.contains(std::string(in_.peek(ahead).text)) && !in_.peek(ahead + 1).is("="));
  }

  // `NAME=VALUE`, `NAME=TILE`, or a bare name, which is 1.
  void setting(Instruction& instruction) {
    const OpDef& def = *instruction.def;
    std::vector<std::string> names;
    std::vector<const Role*> roles;
    for (const AttrDef& field : def.attrs) names.emplace_back(field.attr->name);
    for (const OperandDef& tile : def.operands) {
      if (is_positional(*tile.role)) continue;
      names.emplace_back(tile.role->name);
      roles.push_back(tile.role);
    }
    if (names.empty()) in_.unexpected("the end of the line");
    const size_t index = choose(def.name + " setting", in_.name(), names);
    bool repeated = false;
    if (index < def.attrs.size()) {
      const Attr& attr = *def.attrs[index].attr;
      if (attr.kind == Attr::kReal && !in_.peek().is("=")) in_.unexpected("'='");
      const Expr value = in_.accept("=") ? value_of(instruction, attr) : 1;
      repeated = instruction.attrs.contains(attr) && attr.kind != Attr::kReal;
      instruction.attrs[attr] = value;
    } else {
      const Role& role = *roles[index - def.attrs.size()];
      in_.expect("=");
      repeated = instruction.tiles.contains(role);
      instruction.tiles[role] = operand();
    }
    if (repeated) fail("'{}' is given twice; remove one", names[index]);
  }

  std::pair<Expr, Expr> pair() {
    in_.expect("[");
    const std::vector<Expr> values = in_.expressions("]");
    if (values.size() != 2) fail("give two values here: [rows, columns]");
    return {values[0], values[1]};
  }

  Operand addressed(const std::string& name) {
    const auto argument = program_.find_argument(name);
    const auto space = std::find(kSpaceNames.begin() + 1, kSpaceNames.end(), lower(name));
    if (!argument && space == kSpaceNames.end()) {
      fail("'{}' is not an argument, a tile or a buffer ({})", name,
           join({kSpaceNames.begin() + 1, kSpaceNames.end()}));
    }
    in_.expect("[");
    const std::vector<Expr> index = in_.expressions("]");
    if (argument && !in_.peek().is(":")) {
      const auto indexed = indexed_argument(program_.arguments[*argument], index);
      if (!indexed)
        fail("give '{}' an index for each axis of its shape, or write {}[offset]:type[rows, columns]", name,
             name);
      return *indexed;
    }
    if (index.size() != 1) fail("give one address: {}[address]:type[rows, columns]", name);
    Operand tile{.address = index[0]};
    if (argument) {
      tile.argument = name;
    } else {
      tile.space = Space(space - kSpaceNames.begin());
    }
    in_.expect(":");
    tile.type = parse_dtype(in_.name());
    std::tie(tile.box_rows, tile.box_cols) = pair();
    return tile;
  }

  Operand operand() {
    const std::string name = in_.name();
    Operand tile = tiles_.contains(name) && !in_.peek().is("[") ? tiles_.at(name) : addressed(name);
    for (;;) {
      if (const auto layout = std::ranges::find(kLayoutNames, in_.peek().text);
          layout != kLayoutNames.end()) {
        in_.take();
        tile.layout = Layout(layout - kLayoutNames.begin());
      } else if (in_.accept("pitch")) {
        tile.pitch = in_.expression();
      } else if (in_.accept("step")) {
        tile.step = in_.expression();
      } else if (in_.accept("of")) {
        tile.owner = in_.expression();
      } else if (in_.accept("at")) {
        std::tie(tile.row, tile.col) = pair();
      } else {
        return tile;
      }
    }
  }

  Program& program_;
  const ConstantValues& values_;
  Cursor in_;
  Kernel* section_owner_ = nullptr;
  std::map<std::string, Operand> tiles_;
  std::set<std::string> variables_;
  decltype(Cursor::variables) other_section_;
};

}  // namespace

std::optional<Operand> indexed_argument(const Argument& argument, const std::vector<Expr>& index) {
  if (!argument.shape || argument.shape->size() != index.size() || index.empty()) return std::nullopt;
  const std::vector<Expr>& shape = *argument.shape;
  const size_t rank = shape.size();
  Operand tile{.argument = argument.name,
               .type = argument.type,
               .layout = argument.nz ? Layout::kNz : Layout::kNative,
               .box_rows = rank > 1 ? shape[rank - 2] : 1,
               .box_cols = shape.back(),
               .row = rank > 1 ? index[rank - 2] : 0,
               .col = index.back()};
  for (size_t axis = 0; axis + 2 < rank; ++axis) tile.address = tile.address * shape[axis] + index[axis];
  const int64_t row_unit = argument.nz ? kFractalLines : 1;
  const int64_t col_unit =
      argument.nz ? line_elements(Space::kGm, argument.type) : std::max(8 / bits_of(argument.type), 1);
  tile.address = tile.address * (divide_up(tile.box_rows, row_unit) * row_unit *
                                 (divide_up(tile.box_cols, col_unit) * col_unit));
  return tile;
}

Expr parse_scalar(const std::string& text, bool is_real, const std::string& what) {
  const std::string word = lower(text);
  std::optional<Expr> value = to_integer(word);
  if (word == "true" || word == "false") value = word == "true" ? 1 : 0;
  if (is_real) {
    // YAML writes .inf, -.inf and .nan.
    std::string plain = word.substr(word.starts_with('+') ? 1 : 0);
    if (plain.ends_with(".inf") || plain.ends_with(".nan")) plain.erase(plain.size() - 4, 1);
    if (const auto real = to_real(plain)) value = Expr::real(*real);
  }
  if (!value) fail("{} is a scalar; give a {}number", what, is_real ? "" : "whole ");
  return is_real ? real_of(*value) : *value;
}

Program parse_tile(std::string text, const std::string& file, const ConstantValues& values) {
  Program program{.file = file, .source = std::move(text)};
  Parser(program, values).parse();
  check_program(program);
  return program;
}

}  // namespace cubesim
