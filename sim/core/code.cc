#include "sim/core/code.h"

#include "base/error.h"
#include "sim/checks/chip_support.h"

namespace cubesim {
namespace {

class Compiler {
 public:
  Compiler(const Chip& chip, const Launch& launch) : chip_(chip), launch_(launch), program_(*launch.program) {
    code_.file = program_.file;
    for (const std::string& name : kBuiltinNames) slot(name);
    for (size_t i = 0; i < program_.arguments.size(); ++i) {
      if (program_.arguments[i].is_scalar)
        variables_[program_.arguments[i].name] = new_register(launch.arguments[i].scalar);
    }
  }

  Code finish(const Body& body) {
    add(body, false);
    return std::move(code_);
  }

 private:
  using Step = Code::Step;

  int32_t new_register(int64_t value) {
    code_.registers.push_back(value);
    return static_cast<int32_t>(code_.registers.size() - 1);
  }

  int32_t slot(const std::string& name) {
    if (!variables_.contains(name)) variables_[name] = new_register(0);
    return variables_[name];
  }

  int32_t calculate(const Expr& expr) {
    if (expr.constant()) {
      if (!constants_.contains(*expr.constant()))
        constants_[*expr.constant()] = new_register(*expr.constant());
      return constants_[*expr.constant()];
    }
    if (expr.is_variable()) return slot(expr.name());
    std::array<int32_t, 3> operands{};
    for (size_t i = 0; i < expr.operands().size(); ++i) operands[i] = calculate(expr.operands()[i]);
    code_.calculations.push_back({expr.op(), new_register(0), operands[0], operands[1], operands[2]});
    return code_.calculations.back().to;
  }

  int32_t here() const { return static_cast<int32_t>(code_.steps.size()); }

  // The step takes all the calculations made since the one before it.
  int32_t emit(Step step) {
    step.first_calculation = code_.steps.empty() ? 0 : code_.steps.back().end_calculation;
    step.end_calculation = static_cast<int32_t>(code_.calculations.size());
    code_.steps.push_back(step);
    return here() - 1;
  }

  void add(const Body& body, bool conditional) {
    for (const Statement& statement : body) {
      std::visit([&](const auto& what) { add(what, statement.line, conditional); }, statement.what);
    }
  }

  void add(const Let& let, int line, bool /*conditional*/) {
    emit({.kind = Step::kLet, .line = line, .slot = slot(let.name), .value = calculate(let.value)});
  }

  void add(const For& loop, int line, bool conditional) {
    const int32_t head = emit({.kind = Step::kLoop,
                               .conditional = conditional,
                               .line = line,
                               .slot = slot(loop.name),
                               .value = calculate(loop.begin),
                               .end = calculate(loop.end),
                               .stride = calculate(loop.step)});
    loops_.push_back({loop.name, slot(loop.name)});
    add(loop.body, false);
    loops_.pop_back();
    emit({.kind = Step::kRepeat, .line = line, .slot = slot(loop.name), .target = head + 1});
    code_.steps[head].target = here();
  }

  void add(const If& branch, int line, bool /*conditional*/) {
    int32_t jump = emit({.kind = Step::kBranch, .line = line, .value = calculate(branch.condition)});
    add(branch.then, true);
    if (!branch.otherwise.empty()) {
      const int32_t test = std::exchange(jump, emit({.kind = Step::kJump, .line = line}));
      code_.steps[test].target = here();
      add(branch.otherwise, true);
    }
    code_.steps[jump].target = here();
  }

  void bind(Code::Site& site, int64_t& field, const Expr& expr) {
    const bool in_tile = reinterpret_cast<char*>(&field) >= reinterpret_cast<char*>(&site.op.tiles);
    field = expr.constant().value_or(0);
    if (in_tile) field = std::clamp(field, -2 * kMaxElements, 2 * kMaxElements);
    if (expr.constant()) return;
    const auto offset = reinterpret_cast<char*>(&field) - reinterpret_cast<char*>(&site.op);
    site.patches.push_back({static_cast<int32_t>(offset), calculate(expr)});
  }

  void add(const Instruction& instruction, int line, bool /*conditional*/) {
    Code::Site site{.op = {.opcode = instruction.opcode,
                           .pipe = instruction.pipe(),
                           .line = line,
                           .p = instruction.p,
                           .q = instruction.q}};
    Step step{.opcode = instruction.opcode, .line = line, .target = static_cast<int32_t>(code_.sites.size())};
    site.loops.assign(loops_.end() - static_cast<int>(std::min(loops_.size(), kNamedLoops)), loops_.end());
    for (const auto& [role, operand] : instruction.tiles) {
      Tile& tile = site.op.tiles[role];
      tile.space = operand.space;
      tile.type = operand.type;
      tile.layout = operand.layout == Layout::kNative ? chip_.native_layout(operand.space) : operand.layout;
      if (tile.space == Space::kGm)
        tile.argument = static_cast<int32_t>(*program_.find_argument(operand.argument));
      bind(site, tile.address, operand.address);
      bind(site, tile.box_rows, operand.box_rows);
      bind(site, tile.box_cols, operand.box_cols);
      bind(site, tile.row, operand.row);
      bind(site, tile.col, operand.col);
      bind(site, tile.pitch, operand.pitch);
      bind(site, tile.step, operand.step);
    }
    for (const auto& [attr, value] : instruction.attrs) {
      site.op.given |= 1U << static_cast<int>(attr);
      if (attr == Attr::kId) {
        step.value = calculate(value);
      } else {
        bind(site, site.op.attrs[attr], value);
      }
    }
    if (launch_.saturate) site.op.attrs[Attr::kSaturate] = 1;
    if (!instruction.result.empty()) step.slot = slot(instruction.result);
    located(fmt::format("{}:{}", program_.file, line), [&] { require_support(chip_, site.op); });
    code_.sites.push_back(std::move(site));
    emit(step);
  }

  const Chip& chip_;
  const Launch& launch_;
  const Program& program_;
  Code code_;
  std::map<std::string, int32_t> variables_;
  std::map<int64_t, int32_t> constants_;
  std::vector<Code::LoopVariable> loops_;
};

}  // namespace

Code compile(const Body& body, const Chip& chip, const Launch& launch) {
  return Compiler(chip, launch).finish(body);
}

}  // namespace cubesim
