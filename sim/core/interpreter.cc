#include "sim/core/interpreter.h"

#include <cstring>

#include "base/error.h"
#include "base/interrupt.h"
#include "isa/numbers/convert.h"

namespace cubesim {

std::string Issued::whereabouts(const CoreId& core) const {
  std::string text = fmt::format("{}, block {}", core.name(), block);
  for (size_t i = 0; i < site->loops.size(); ++i)
    text += fmt::format(", {} = {}", site->loops[i].name, loop_values[i]);
  return text;
}

Interpreter::Interpreter(const Code& code, const BlockPlace& place, StepBudget& budget, Findings& findings)
    : code_(code), budget_(budget), findings_(findings), registers_(code.registers) {
  std::ranges::copy(std::array{place.block, place.blocks, place.subblock, place.subblocks},
                    registers_.begin());
}

bool Interpreter::fault(const Code::Step& step, std::string_view cause) {
  findings_.add("scalar", Severity::kError, {step.line},
                [&] { return fmt::format("{}; block {} stops here", cause, registers_[0]); });
  at_ = code_.steps.size();
  return false;
}

void Interpreter::refuse(const Code::Step& step, double steps) const {
  fail(
      "{}:{}: the run needs {:.3g} steps or more, past the limit of {}; check the loop bounds, or raise "
      "--max-steps",
      code_.file, step.line, steps, budget_.limit);
}

inline void Interpreter::charge(const Code::Step& step) {
  ++statements_;
  if (++budget_.used > budget_.limit) refuse(step, static_cast<double>(budget_.used));
  if (budget_.used % 1024 == 0) poll_interrupt();
}

inline bool Interpreter::calculate(const Code::Step& step) {
  int64_t* registers = registers_.data();
  for (int32_t i = step.first_calculation; i < step.end_calculation; ++i) {
    const Code::Calculation& one = code_.calculations[i];
    if (registers[one.b] == 0 && divides(one.op)) return fault(step, "this divides by zero");
    registers[one.to] = apply(one.op, registers[one.a], registers[one.b], registers[one.c]);
  }
  return true;
}

bool Interpreter::enter_loop(const Code::Step& step) {
  const int64_t begin = registers_[step.value];
  const int64_t end = registers_[step.end];
  const int64_t stride = registers_[step.stride];
  if (stride <= 0) return fault(step, fmt::format("this loop's step is {}, and it must be positive", stride));
  if (begin >= end) {
    at_ = step.target;
    return true;
  }
  const uint64_t trips = (static_cast<uint64_t>(end) - static_cast<uint64_t>(begin) - 1) / stride + 1;
  // An endless run is refused as soon as its loops show it, not when the budget is gone.
  const double total =
      static_cast<double>(trips) * (loops_.empty() || step.conditional ? 1 : loops_.back().total_trips);
  if (total > static_cast<double>(budget_.limit)) refuse(step, total);
  loops_.push_back({begin, stride, static_cast<int64_t>(trips), 0, total});
  registers_[step.slot] = begin;
  return true;
}

const Code::Step* Interpreter::next() {
  while (at_ < code_.steps.size()) {
    const Code::Step& step = code_.steps[at_++];
    charge(step);
    if (!calculate(step)) break;
    switch (step.kind) {
      case Code::Step::kInstruction: return &step;
      case Code::Step::kLet: registers_[step.slot] = registers_[step.value]; break;
      case Code::Step::kLoop: enter_loop(step); break;
      case Code::Step::kJump: at_ = step.target; break;
      case Code::Step::kBranch:
        if (registers_[step.value] == 0) at_ = step.target;
        break;
      case Code::Step::kRepeat:
        if (Loop& loop = loops_.back(); ++loop.done < loop.trips) {
          registers_[step.slot] = loop.index += loop.stride;
          at_ = step.target;
        } else {
          loops_.pop_back();
        }
        break;
    }
  }
  return nullptr;
}

void Interpreter::evaluate(const Code::Step& step, Issued& op) const {
  const Code::Site& site = code_.sites[step.target];
  Op& fields = op;
  fields = site.op;
  // Clamped, so that sizing the windows cannot overflow; the bounds check rejects values this large.
  const size_t first_tile = offsetof(Op, tiles);
  for (const Code::Patch& patch : site.patches) {
    int64_t value = registers_[patch.from];
    if (static_cast<size_t>(patch.offset) >= first_tile)
      value = std::clamp(value, -2 * kMaxElements, 2 * kMaxElements);
    std::memcpy(reinterpret_cast<char*>(&fields) + patch.offset, &value, sizeof value);
  }
  op.size_windows();
  op.site = &site;
  op.sequence = statements_;
  op.block = registers_[0];
  for (size_t i = 0; i < site.loops.size(); ++i) op.loop_values[i] = registers_[site.loops[i].slot];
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

int64_t read_scalar(const uint8_t* bytes, const Tile& tile) {
  const uint64_t code = load_code(tile.type, bytes, Geometry(tile).offset(0, 0));
  return bits_of(tile.type) == 64 ? static_cast<int64_t>(code)
                                  : static_cast<int64_t>(decode(tile.type, code));
}

}  // namespace cubesim
