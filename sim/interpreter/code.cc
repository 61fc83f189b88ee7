#include "sim/interpreter/code.h"

#include <map>

#include "base/error.h"
#include "sim/stream/support.h"

namespace cubesim {
namespace {

class Compiler {
 public:
  Compiler(const Chip& chip, const ProgramCall& call) : chip_(chip), call_(call), program_(*call.program) {
    code_.file = program_.file;
    const std::vector<int32_t> positions = call.buffer_positions();
    for (const size_t argument : call.buffer_arguments())
      buffers_.emplace(program_.arguments[argument].name, positions[buffers_.size()]);
    for (const std::string& name : kBuiltinNames) register_of(name);
    register_of(task_index().name());
    for (size_t i = 0; i < program_.arguments.size(); ++i) {
      const Argument& argument = program_.arguments[i];
      const Binding& binding = call.arguments[i];
      if (argument.is_scalar) variables_[argument.name] = new_register(binding.scalar);
      if (!binding.by_task) continue;
      (argument.is_scalar ? scalars_by_task_ : offsets_by_task_).emplace(argument.name, *binding.by_task);
      // Findings name a task as they name a loop's trip.
      if (argument.is_scalar) loops_.push_back(argument.name);
    }
  }

  Code finish(const Body& body) {
    add(body);
    return std::move(code_);
  }

 private:
  using Step = Code::Step;

  Register new_register(int64_t value) {
    code_.registers.push_back(value);
    return static_cast<int32_t>(code_.registers.size() - 1);
  }

  Register register_of(const std::string& name) {
    if (!variables_.contains(name)) variables_[name] = new_register(0);
    return variables_[name];
  }

  Register calculate(const Expr& expr) {
    if (expr.constant()) {
      if (!constants_.contains(*expr.constant()))
        constants_[*expr.constant()] = new_register(*expr.constant());
      return constants_[*expr.constant()];
    }
    if (expr.is_variable()) {
      const auto found = scalars_by_task_.find(expr.name());
      if (found == scalars_by_task_.end()) return register_of(expr.name());
      return calculate(expr.is_real() ? real_of(found->second) : found->second);
    }
    if (expr.op() == Operator::kElement) {
      const Register index = calculate(expr.operands()[1]);
      code_.calculations.push_back({Code::Calculation::kElement, expr.op(), new_register(0),
                                    arrays_.at(expr.operands()[0].name()), index, index});
      return code_.calculations.back().to;
    }
    std::array<Register, 3> operands{};
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = i < expr.operands().size() ? calculate(expr.operands()[i]) : operands[0];
    const auto kind =
        expr.operands()[0].is_real() ? Code::Calculation::kOnReals : Code::Calculation::kOnIntegers;
    code_.calculations.push_back({kind, expr.op(), new_register(0), operands[0], operands[1], operands[2]});
    return code_.calculations.back().to;
  }

  int32_t here() const { return static_cast<int32_t>(code_.steps.size()); }

  // The step takes all the calculations made since the one before it.
  int32_t emit(Step step) {
    step.first_calculation = code_.steps.empty() ? 0 : code_.steps.back().end_calculation;
    step.end_calculation = static_cast<int32_t>(code_.calculations.size());
    step.depth = static_cast<int32_t>(constructs_.size());
    code_.steps.push_back(step);
    return here() - 1;
  }

  void add(const Body& body) {
    for (const Statement& statement : body) {
      std::visit([&](const auto& what) { add(what, statement.line); }, statement.what);
    }
  }

  void add(const LocalArray& array, int line) {
    arrays_[array.name] = static_cast<int32_t>(code_.arrays.size());
    code_.arrays.push_back(&array);
    emit({.kind = Step::kNewArray, .line = line, .target = arrays_[array.name]});
  }

  void add(const Let& let, int line) {
    if (let.index) {
      emit({.kind = Step::kSetElement,
            .line = line,
            .value = calculate(let.value),
            .index = calculate(*let.index),
            .target = arrays_.at(let.name)});
      return;
    }
    emit(
        {.kind = Step::kLet, .line = line, .variable = register_of(let.name), .value = calculate(let.value)});
  }

  void add(const For& loop, int line) {
    const int32_t head = emit({.kind = Step::kLoop,
                               .line = line,
                               .variable = register_of(loop.name),
                               .value = calculate(loop.begin),
                               .end = calculate(loop.end),
                               .stride = calculate(loop.step)});
    loops_.push_back(loop.name);
    constructs_.push_back(head);
    add(loop.body);
    loops_.pop_back();
    emit({.kind = Step::kRepeat, .line = line, .variable = register_of(loop.name), .target = head + 1});
    constructs_.pop_back();
    code_.steps[head].target = here();
  }

  void add(const If& branch, int line) {
    int32_t jump = emit({.kind = Step::kBranch, .line = line, .value = calculate(branch.condition)});
    constructs_.push_back(jump);
    add(branch.then);
    if (!branch.otherwise.empty()) {
      const int32_t test = std::exchange(jump, emit({.kind = Step::kJump, .line = line}));
      code_.steps[test].target = here();
      add(branch.otherwise);
    }
    constructs_.pop_back();
    code_.steps[jump].target = here();
  }

  void add(const Check& check, int line) {
    Code::CheckPattern& pattern = code_.checks.emplace_back(Code::CheckPattern{&check});
    for (const Expr& value : check.values) pattern.values.push_back(calculate(value));
    emit({.kind = Step::kCheck,
          .line = line,
          .value = calculate(check.condition),
          .target = static_cast<int32_t>(code_.checks.size() - 1)});
  }

  void bind_tile(Code::Pattern& pattern, size_t position, Operand operand) {
    if (const auto offset = offsets_by_task_.find(operand.argument); offset != offsets_by_task_.end())
      operand.address = operand.address + offset->second;
    Tile& tile = pattern.op.operands.nth(position).tile;
    if (tile.layout == Layout::kNative) tile.layout = chip_.native_layout(tile.space);
    if (tile.space == Space::kGm) {
      tile.argument = buffers_.at(operand.argument);
      pattern.touches_gm = true;
    }
    for (const OperandField& field : kOperandFields) {
      const Expr& expr = operand.*field.expression;
      tile.*field.value = clamped_field(tile.*field.value);
      if (!expr.constant()) pattern.patches.push_back({position, field.value, calculate(expr)});
    }
  }

  void add(const Instruction& instruction, int line) {
    Code::Pattern pattern{.site = {.place = {program_.file, line}, .constructs = constructs_},
                          .op = constant_part(instruction)};
    for (const std::string& name : std::span(loops_).last(std::min(loops_.size(), kNamedLoops))) {
      pattern.loop_variables[pattern.site.loops.size()] = calculate(Expr::variable(name));
      pattern.site.loops.push_back(name);
    }
    size_t position = 0;
    for (const auto& [role, use] : pattern.op.operands)
      bind_tile(pattern, position++, instruction.tiles.at(*role));
    position = 0;
    for (const auto& [attr, value] : instruction.attrs) {
      if (!value.constant())
        pattern.patches.push_back({position, nullptr, calculate(instruction.value_of(*attr))});
      ++position;
    }
    if (instruction.def->pipe_on != nullptr) pattern.op.pipe = instruction.def->pipe_on(pattern.op, chip_);
    if (call_.saturate && instruction.def->execute != nullptr) pattern.op.attrs[Attr::kSaturate] = Scalar(1);
    located(fmt::format("{}:{}", program_.file, line), [&] { require_support(chip_, pattern.op); });

    Step step{.line = line, .target = static_cast<int32_t>(code_.patterns.size())};
    if (!instruction.result.empty()) step.variable = register_of(instruction.result);
    code_.patterns.push_back(std::move(pattern));
    emit(step);
  }

  const Chip& chip_;
  const ProgramCall& call_;
  const Program& program_;
  Code code_;
  std::map<std::string, int32_t> buffers_, arrays_;
  std::map<std::string, Register> variables_;
  std::map<int64_t, Register> constants_;
  std::map<std::string, Expr> scalars_by_task_, offsets_by_task_;
  std::vector<std::string> loops_;   // their variables
  std::vector<int32_t> constructs_;  // the first steps of the loops and branches that are open
};

}  // namespace

Code compile(const Body& body, const Chip& chip, const ProgramCall& call) {
  return Compiler(chip, call).finish(body);
}

}  // namespace cubesim
