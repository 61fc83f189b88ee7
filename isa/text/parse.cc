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
  explicit Parser(Program& program) : program_(program), in_(program.source, program.file) {}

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
    const auto value = in_.expression().constant();
    if (!value) fail("the constant '{}' depends on a variable; use `let`", name);
    in_.constants[name] = *value;
    return true;
  }

  std::string variable_name() {
    std::string name = in_.name();
    if (in_.constants.contains(name)) fail("'{}' is a constant; choose another name", name);
    variables_.insert(name);
    return name;
  }

  // Kernels share the arguments that have one name, so the first declaration stands for all.
  void argument() {
    Argument argument{.name = variable_name()};
    const bool known = program_.find_argument(argument.name).has_value();
    if (known && !in_.peek().is(":")) return;
    if (known) fail("'{}' is already declared; give just its name here", argument.name);
    in_.expect(":");
    argument.is_scalar = in_.accept("int");
    if (!argument.is_scalar) {
      argument.type = parse_dtype(in_.name());
      if (in_.accept("[")) argument.shape = in_.expressions("]");
      argument.nz = in_.accept("nz");
      if (in_.accept("span")) argument.span = in_.expression();
    } else if (in_.accept("=")) {
      argument.fallback = in_.expression().constant();
      if (!argument.fallback) fail("the default of '{}' must be a constant", argument.name);
    }
    program_.arguments.push_back(std::move(argument));
  }

  void kernel() {
    const auto outer_constants = in_.constants;
    Kernel kernel{.name = in_.name()};
    in_.expect("(");
    for (in_.skip_line_ends(); !in_.accept(")"); in_.skip_line_ends()) {
      argument();
      in_.skip_line_ends();
      if (!in_.peek().is(")")) in_.expect(",");
    }
    if (in_.accept("blocks")) kernel.blocks = in_.expression();
    kernel.inferred_sync = in_.accept("infer_sync");
    section_owner_ = &kernel;
    std::ranges::move(body(0), std::back_inserter(kernel.cube));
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
        std::ranges::move(body(1), std::back_inserter(statements));
      } else if (depth == 0 && in_.accept("vector")) {
        std::ranges::move(body(1), std::back_inserter(section_owner_->vector));
      } else if (!definition()) {
        statements.push_back(statement(depth));
      }
      if (!in_.at_statement_end() && in_.last().kind != Token::kLineEnd)
        in_.unexpected("the end of the line");
    }
    return statements;
  }

  Statement statement(int depth) {
    const int line = in_.peek().line;
    if (in_.accept("let")) {
      Let let{.name = variable_name()};
      in_.expect("=");
      let.value = in_.expression();
      return {std::move(let), line};
    }
    if (in_.accept("for")) {
      For loop{.name = variable_name()};
      in_.expect("in");
      loop.begin = in_.expression();
      in_.expect("to");
      loop.end = in_.expression();
      loop.step = in_.accept("step") ? in_.expression() : 1;
      loop.body = body(depth + 1);
      return {std::move(loop), line};
    }
    if (!in_.accept("if")) return {instruction(), line};
    If branch{.condition = in_.expression(), .then = body(depth + 1)};
    in_.skip_line_ends();
    if (in_.accept("else")) {
      const bool chained = in_.peek().is("if") && depth < kMaxNesting;
      branch.otherwise = chained ? Body{statement(depth + 1)} : body(depth + 1);
    }
    return {std::move(branch), line};
  }

  Expr word_value(Attr attr) {
    const std::string word = in_.name();
    return static_cast<int64_t>(choose(info(attr).name, word, info(attr).words));
  }

  Instruction instruction() {
    const Token& first = in_.peek();
    Instruction instruction{.opcode = Opcode(choose("instruction", in_.name(), opcode_names()))};
    if (is_sync(instruction.opcode)) {
      sync_fields(instruction);
    } else {
      if (instruction.opcode == Opcode::kRead) {
        instruction.result = variable_name();
      } else {
        instruction.tiles[Role::kOut] = operand();
      }
      if (in_.accept("<-")) {
        instruction.tiles[Role::kA] = operand();
        if (in_.peek().is(",") && names_tile(1)) {
          in_.take();
          instruction.tiles[Role::kB] = operand();
        }
      }
    }
    for (in_.accept(","); !in_.at_statement_end(); in_.accept(",")) setting(instruction);
    in_.blame(first);
    check_form(instruction);
    return instruction;
  }

  bool names_tile(size_t ahead) const {
    return in_.peek(ahead + 1).is("[") ||
           (tiles_.contains(std::string(in_.peek(ahead).text)) && !in_.peek(ahead + 1).is("="));
  }

  void sync_fields(Instruction& instruction) {
    const Opcode opcode = instruction.opcode;
    if (opcode != Opcode::kCrossWait) instruction.attrs[Attr::kPipe] = word_value(Attr::kPipe);
    if (opcode == Opcode::kBarrier) return;
    if (opcode == Opcode::kSetFlag || opcode == Opcode::kWaitFlag) {
      in_.expect("->");
      instruction.attrs[Attr::kTo] = word_value(Attr::kPipe);
    }
    if (opcode != Opcode::kCrossWait) in_.expect(",");
    instruction.attrs[Attr::kId] = in_.expression();
  }

  void setting(Instruction& instruction) {
    const OpcodeInfo& form = info(instruction.opcode);
    std::vector<std::string> names;
    for (const Attr attr : form.attrs) names.push_back(info(attr).name);
    for (const Role role : form.named_tiles) names.push_back(kRoleNames[static_cast<size_t>(role)]);
    if (form.takes_reals) names.insert(names.end(), {"p", "q"});
    if (names.empty()) in_.unexpected("the end of the line");
    const size_t index = choose(form.name + " setting", in_.name(), names);
    bool is_new = true;
    if (index < form.attrs.size()) {
      const Attr attr = form.attrs[index];
      Expr value = 1;
      if (in_.accept("=")) value = info(attr).words.empty() ? in_.expression() : word_value(attr);
      is_new = instruction.attrs.emplace(attr, value).second;
    } else if (in_.expect("="); index < form.attrs.size() + form.named_tiles.size()) {
      is_new = instruction.tiles.emplace(form.named_tiles[index - form.attrs.size()], operand()).second;
    } else {
      (names[index] == "p" ? instruction.p : instruction.q) = in_.real();
    }
    if (!is_new) fail("'{}' is given twice; remove one", names[index]);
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
      } else if (in_.accept("at")) {
        std::tie(tile.row, tile.col) = pair();
      } else {
        return tile;
      }
    }
  }

  Program& program_;
  Cursor in_;
  Kernel* section_owner_ = nullptr;
  std::map<std::string, Operand> tiles_;
  std::set<std::string> variables_;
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

Program parse_tile(std::string text, const std::string& file) {
  Program program{.file = file, .source = std::move(text)};
  Parser(program).parse();
  check_program(program);
  return program;
}

}  // namespace cubesim
