#include "sim/core/flags.h"

#include "base/error.h"

namespace cubesim {
namespace {

// More than any queue lets a pipe run ahead, so only a flag that nothing waits for gets here.
constexpr size_t kMostRaised = 2048;

}  // namespace

Flags::State& Flags::find(const FlagName& name) {
  uint16_t& place =
      places_[(static_cast<size_t>(name.from) * kPipes + static_cast<size_t>(name.to)) * kFlagIds + name.id];
  if (place == 0) {
    states_.emplace_back(name, State());
    place = static_cast<uint16_t>(states_.size());
  }
  return states_[place - 1].second;
}

void Flags::set(const FlagName& name, Signal signal) {
  State& state = find(name);
  if (findings_ != nullptr && (!state.raised.empty() || signal.clock.local[name.to] < state.wait_tick)) {
    findings_->add("flag", Severity::kWarning, {state.set_line, signal.line}, [&] {
      return fmt::format(
          "Line {} sets the flag {} again, and only timing puts the wait for line {}'s set before that ({}). "
          "A flag is "
          "one bit, so a set can be lost and the chip can hang. Alternate between two ids, or wait for a "
          "flag back from {}.",
          signal.line, name.text(), state.set_line, core_.name(), name_of(name.to));
    });
  }
  ++state.sets;
  state.set_line = signal.line;
  if (state.raised.size() < kMostRaised) state.raised.push_back(std::move(signal));
}

std::optional<Signal> Flags::take(const FlagName& name, const Clock& waiter, uint32_t tick, int line) {
  State& state = find(name);
  if (state.raised.empty()) return std::nullopt;
  while (state.raised.size() > 1 && waiter.local[name.from] >= state.raised[1].clock.local[name.from]) {
    state.raised.erase(state.raised.begin());
    ++state.merged;
  }
  std::optional<Signal> signal = std::move(state.raised.front());
  state.raised.erase(state.raised.begin());
  state.wait_tick = tick;
  state.wait_line = line;
  return signal;
}

void Flags::report_leftovers() const {
  for (const auto& entry : states_) {
    if (findings_ == nullptr || entry.second.raised.empty()) continue;
    findings_->add("flag", Severity::kWarning, {entry.second.raised.back().line}, [&] {
      return fmt::format(
          "The flag {0} is left set when the kernel ends ({1}), and would leak into the next one. End with "
          "`wait_flag {0}`.",
          entry.first.text(), core_.name());
    });
  }
}

}  // namespace cubesim
