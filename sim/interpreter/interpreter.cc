#include "sim/interpreter/interpreter.h"

#include <fmt/format.h>

#include <cstring>

#include "base/error.h"
#include "base/interrupt.h"
#include "sim/interpreter/least_steps.h"

namespace cubesim {

Interpreter::Interpreter(const Code& code, const Builtins& builtins, Repeats& repeats, StepBudget& budget)
    : code_(code),
      repeats_(repeats),
      budget_(budget),
      block_(builtins.task * builtins.blocks + builtins.block),
      registers_(code.registers),
      arrays_(code.arrays) {
  std::ranges::copy(
      std::array{builtins.block, builtins.blocks, builtins.subblock, builtins.subblocks, builtins.task},
      registers_.begin());
}

void Interpreter::stop(const Code::Step& step, std::string cause) {
  fault_ = {{code_.file, step.line}, std::move(cause)};
  at_ = code_.steps.size();
}

// A loop's bounds may come from GM, or hold for only some blocks, and so be known only as it is entered.
// Counting takes as long as the code is large, so it is done seldom.
void Interpreter::refuse_if_too_long(uint64_t trips) {
  constexpr uint64_t kShortLoop = 64;
  const auto rest = static_cast<int64_t>(64 * (code_.steps.size() + registers_.size()));
  if (trips < kShortLoop || (statements_ < next_count_ && trips < static_cast<uint64_t>(rest))) return;
  next_count_ = statements_ + rest;
  LeastSteps steps = least_steps_of_loop(code_, at_ - 1, registers_);
  steps.count += static_cast<double>(budget_.used - 1);  // the loop's head is already charged
  if (steps.count > static_cast<double>(budget_.limit)) refuse_steps(code_.file, steps, budget_.limit);
}

void Interpreter::note_failure(const Code::Step& step) {
  if (std::ranges::count(failed_steps_, &step) > 0) return;
  failed_steps_.push_back(&step);
  const Code::CheckPattern& pattern = code_.checks[step.target];
  std::string message = pattern.check->message;
  for (size_t i = 0; i < pattern.values.size(); ++i) {
    const Scalar value(registers_[pattern.values[i]]);
    message.replace(
        message.find("{}"), 2,
        pattern.check->values[i].is_real() ? fmt::to_string(value.real()) : std::to_string(value.integer()));
  }
  failed_checks_.push_back(
      {{code_.file, step.line}, pattern.check->severity, pattern.check->kind, std::move(message)});
}

inline void Interpreter::charge(const Code::Step& step) {
  ++statements_;
  if (++budget_.used > budget_.limit)
    refuse_steps(code_.file, {static_cast<double>(budget_.used), step.line}, budget_.limit);
  if (budget_.used % 1024 == 0) poll_interrupt();
}

bool Interpreter::calculate_unusual(const Code::Step& step, const Code::Calculation& one) {
  if (one.kind == Code::Calculation::kOnReals) {
    registers_[one.to] = apply_to_reals(one.op, registers_[one.a], registers_[one.b]);
    return true;
  }
  const std::optional<int64_t> element = arrays_.get(one.a, registers_[one.b]);
  if (!element) stop(step, arrays_.complaint(one.a, registers_[one.b]));
  registers_[one.to] = element.value_or(0);
  return element.has_value();
}

void Interpreter::set_element(const Code::Step& step) {
  if (!arrays_.set(step.target, registers_[step.index], registers_[step.value]))
    stop(step, arrays_.complaint(step.target, registers_[step.index]));
}

inline bool Interpreter::calculate(const Code::Step& step) {
  int64_t* registers = registers_.data();
  for (int32_t i = step.first_calculation; i < step.end_calculation; ++i) {
    const Code::Calculation& one = code_.calculations[i];
    if (one.kind != Code::Calculation::kOnIntegers) [[unlikely]] {
      if (!calculate_unusual(step, one)) return false;
      continue;
    }
    if (registers[one.b] == 0 && divides(one.op)) {
      stop(step, "this divides by zero");
      return false;
    }
    registers[one.to] = apply(one.op, registers[one.a], registers[one.b], registers[one.c]);
  }
  return true;
}

void Interpreter::enter_loop(const Code::Step& step) {
  const int64_t begin = registers_[step.value];
  const int64_t end = registers_[step.end];
  const int64_t stride = registers_[step.stride];
  if (stride <= 0) return stop(step, fmt::format("this loop's step is {}, and it must be positive", stride));
  if (begin >= end) {
    at_ = step.target;
    return;
  }
  const uint64_t trips = (static_cast<uint64_t>(end) - static_cast<uint64_t>(begin) - 1) / stride + 1;
  refuse_if_too_long(trips);
  loops_.push_back({begin, stride, static_cast<int64_t>(trips), 0});
  registers_[step.variable] = begin;
}

inline void Interpreter::repeat_loop(const Code::Step& step) {
  Loop& loop = loops_.back();
  if (++loop.done == loop.trips) return loops_.pop_back();
  loop.index += loop.stride;
  registers_[step.variable] = loop.index;
  at_ = step.target;
}

void Interpreter::work_out(const Code::Pattern& pattern, Op& op) const {
  op = pattern.op;
  for (const Code::Patch& patch : pattern.patches) {
    if (patch.field != nullptr) {
      op.operands.nth(patch.position).tile.*patch.field = clamped_field(registers_[patch.from]);
    } else {
      op.attrs.nth(patch.position) = Scalar(registers_[patch.from]);
    }
  }
  complete(op);
}

inline void Interpreter::fill_in(const Code::Pattern& pattern, Issued& op) {
  const int64_t* registers = registers_.data();
  if (pattern.touches_gm) {
    work_out(pattern, op);
  } else {
    const auto input = [&](size_t i) { return registers[pattern.patches[i].from]; };
    repeats_.fill_in(&pattern, pattern.patches.size(), input, op,
                     [&](Op& fresh) { work_out(pattern, fresh); });
  }
  op.site = &pattern.site;
  op.sequence = statements_;
  op.block = block_;
  for (size_t i = 0; i < kNamedLoops; ++i) op.loop_values[i] = registers[pattern.loop_variables[i]];
}

bool Interpreter::next(Issued& op) {
  if (!failed_steps_.empty()) [[unlikely]] {
    failed_checks_.clear();
    failed_steps_.clear();
  }
  op.constructs_kept = INT32_MAX;
  while (at_ < code_.steps.size()) {
    const Code::Step& step = code_.steps[at_++];
    op.constructs_kept = std::min(op.constructs_kept, step.depth);
    if (step.kind != Code::Step::kCheck) charge(step);
    if (!calculate(step)) break;
    switch (step.kind) {
      case Code::Step::kInstruction: fill_in(code_.patterns[step.target], op); return true;
      case Code::Step::kLet: registers_[step.variable] = registers_[step.value]; break;
      case Code::Step::kNewArray: arrays_.unset_all(step.target); break;
      case Code::Step::kSetElement: set_element(step); break;
      case Code::Step::kLoop: enter_loop(step); break;
      case Code::Step::kRepeat: repeat_loop(step); break;
      case Code::Step::kJump: at_ = step.target; break;
      case Code::Step::kCheck:
        if (registers_[step.value] == 0) note_failure(step);
        break;
      case Code::Step::kBranch:
        if (registers_[step.value] == 0) at_ = step.target;
        break;
    }
  }
  return false;
}

double Interpreter::progress() const {
  double fraction = at_ >= code_.steps.size() ? 1 : 0;
  double share = 1;
  for (const Loop& loop : loops_) {
    share /= static_cast<double>(loop.trips);
    fraction += share * static_cast<double>(loop.done);
  }
  return fraction;
}

}  // namespace cubesim
