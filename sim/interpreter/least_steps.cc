// Runs the code once on ranges of values. Whatever the ranges leave open counts as its cheapest outcome.
#include "sim/interpreter/least_steps.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace cubesim {
namespace {

using Step = Code::Step;
using Wide = __int128_t;

struct Range {
  int64_t least = INT64_MIN, most = INT64_MAX;

  bool is_exact() const { return least == most; }
  bool can_be_zero() const { return least <= 0 && most >= 0; }
  bool is_zero() const { return least == 0 && most == 0; }
};

// Arithmetic that wraps may give anything.
Range spanning(std::initializer_list<Wide> values) {
  const auto [least, most] = std::minmax(values);
  if (least < INT64_MIN || most > INT64_MAX) return {};
  return {static_cast<int64_t>(least), static_cast<int64_t>(most)};
}

// For an operator that, with either operand fixed, only rises or only falls.
Range at_corners(Operator op, const Range& a, const Range& b) {
  const auto at = [&](int64_t x, int64_t y) -> Wide {
    if (op == Operator::kAdd) return Wide{x} + y;
    if (op == Operator::kSubtract) return Wide{x} - y;
    return op == Operator::kMultiply ? Wide{x} * y : apply(op, x, y, 0);
  };
  return spanning({at(a.least, b.least), at(a.least, b.most), at(a.most, b.least), at(a.most, b.most)});
}

Range range_of(Operator op, const Range& a, const Range& b, const Range& c) {
  if (divides(op) && b.least <= 0) return {};
  if (op != Operator::kSelect && a.is_exact() && b.is_exact())
    return spanning({apply(op, a.least, b.least, 0)});
  const bool apart = a.most < b.least || b.most < a.least;
  switch (op) {
    case Operator::kOr: return {!a.can_be_zero() || !b.can_be_zero(), !a.is_zero() || !b.is_zero()};
    case Operator::kAnd: return {!a.can_be_zero() && !b.can_be_zero(), !a.is_zero() && !b.is_zero()};
    case Operator::kEqual: return {0, !apart};
    case Operator::kNotEqual: return {apart, 1};
    case Operator::kRemainder: return {a.least < 0 ? 1 - b.most : 0, b.most - 1};
    case Operator::kSelect:
      if (!a.can_be_zero()) return b;
      return a.is_zero() ? c : spanning({b.least, b.most, c.least, c.most});
    case Operator::kBitAnd:
    case Operator::kBitOr:
    case Operator::kBitXor:
    case Operator::kShiftLeft:
    case Operator::kShiftRight: return {};
    default: return op < Operator::kSelect ? at_corners(op, a, b) : Range();
  }
}

Range range_of(const Code::Calculation& one, const std::vector<Range>& ranges) {
  if (one.kind == Code::Calculation::kElement) return {};
  const Range& a = ranges[one.a];
  const Range& b = ranges[one.b];
  if (one.kind == Code::Calculation::kOnIntegers) return range_of(one.op, a, b, ranges[one.c]);
  return a.is_exact() && b.is_exact() ? spanning({apply_to_reals(one.op, a.least, b.least)}) : Range();
}

class Counter {
 public:
  Counter(const Code& code, const std::vector<int64_t>& registers) : code_(code) {
    ranges_.reserve(registers.size());
    for (const int64_t value : registers) ranges_.push_back({value, value});
  }

  void assume(Register where, Range range) { ranges_[where] = range; }

  LeastSteps count(size_t first, size_t end) {
    LeastSteps total{.line = first < end ? code_.steps[first].line : 0};
    double largest = 0;
    for (size_t at = first; at < end;) {
      const LeastSteps one = count_statement(at);
      total.count += one.count;
      if (one.count > largest) total.line = one.line;
      largest = std::max(largest, one.count);
    }
    return total;
  }

 private:
  // Moves `at` past the statement.
  LeastSteps count_statement(size_t& at) {
    const Step& step = code_.steps[at++];
    for (int32_t i = step.first_calculation; i < step.end_calculation; ++i) {
      const Code::Calculation& one = code_.calculations[i];
      ranges_[one.to] = range_of(one, ranges_);
    }
    if (step.kind == Step::kLoop) return count_loop(step, at);
    if (step.kind == Step::kBranch) return count_branch(step, at);
    if (step.kind == Step::kLet) {
      ranges_[step.variable] = ranges_[step.value];
    } else {
      forget(at - 1, at);
    }
    return {step.kind == Step::kCheck ? 0.0 : 1.0, step.line};
  }

  LeastSteps count_loop(const Step& head, size_t& at) {
    const size_t body = std::exchange(at, head.target);
    const Range begin = ranges_[head.value];
    const Range end = ranges_[head.end];
    const Range stride = ranges_[head.stride];
    forget(body, at);
    if (stride.least <= 0 || end.least <= begin.most) return {1, head.line};
    const Wide trips = (Wide{end.least} - begin.most - 1) / stride.most + 1;
    ranges_[head.variable] = {begin.least, end.most - 1};
    const double each = count(body, at).count;
    forget(body, at);
    return {1 + static_cast<double>(trips) * each, head.line};
  }

  LeastSteps count_branch(const Step& test, size_t& at) {
    const size_t then = at;
    const size_t otherwise = test.target;
    const Step& last = code_.steps[otherwise - 1];
    at = last.kind == Step::kJump ? last.target : otherwise;
    const Range condition = ranges_[test.value];
    LeastSteps arm = condition.is_zero() ? count(otherwise, at) : count(then, otherwise);
    if (condition.can_be_zero() && !condition.is_zero()) {
      forget(then, otherwise);
      if (const LeastSteps other = count(otherwise, at); other.count < arm.count) arm = other;
      forget(then, at);
    }
    return {1 + arm.count, arm.count > 0 ? arm.line : test.line};
  }

  // Of the variables that these steps may set, nothing is known.
  void forget(size_t first, size_t end) {
    for (const Step& step : std::span(code_.steps).subspan(first, end - first)) {
      const bool reads =
          step.kind == Step::kInstruction && code_.patterns[step.target].op.def->read != nullptr;
      if (reads || step.kind == Step::kLet || step.kind == Step::kRepeat) ranges_[step.variable] = {};
    }
  }

  const Code& code_;
  std::vector<Range> ranges_;
};

}  // namespace

LeastSteps least_steps_of_block(const Code& code, int64_t blocks, int64_t subblocks, int64_t tasks) {
  Counter counter(code, code.registers);
  // In the order of kBuiltinNames, and then the task.
  counter.assume(0, {0, blocks - 1});
  counter.assume(1, {blocks, blocks});
  counter.assume(2, {0, std::max<int64_t>(subblocks - 1, 0)});
  counter.assume(3, {subblocks, subblocks});
  counter.assume(4, {0, tasks - 1});
  return counter.count(0, code.steps.size());
}

LeastSteps least_steps_of_loop(const Code& code, size_t head, const std::vector<int64_t>& registers) {
  return Counter(code, registers).count(head, code.steps[head].target);
}

void refuse_steps(const std::string& file, const LeastSteps& steps, int64_t limit) {
  fail(
      "{}:{}: the run needs {:.3g} steps or more, past the limit of {}; check the loop bounds, or raise "
      "--max-steps",
      file, steps.line, steps.count, limit);
}

}  // namespace cubesim
