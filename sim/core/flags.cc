#include "sim/core/flags.h"

namespace cubesim {
namespace {

// More than any queue lets a pipe run ahead, so only a flag that nothing waits for gets here.
constexpr size_t kMostRaised = 2048;

}  // namespace

Flags::State& Flags::find(const FlagName& name) {
  uint16_t& place = places_[name.from][name.to][name.id];
  if (place == 0) {
    states_.push_back({.name = name});
    place = static_cast<uint16_t>(states_.size());
  }
  return states_[place - 1];
}

void Flags::set(const FlagName& name, Signal signal) {
  State& state = find(name);
  if (!state.raised.empty() || signal.clock.local[name.to] < state.wait_tick) observer_.on(FlagSetAgain{});
  ++state.sets;
  if (state.raised.size() < kMostRaised) state.raised.push_back(std::move(signal));
}

std::optional<Signal> Flags::take(const FlagName& name, const Clock& waiter, uint32_t tick) {
  State& state = find(name);
  if (state.raised.empty()) return std::nullopt;
  while (state.raised.size() > 1 && waiter.local[name.from] >= state.raised[1].clock.local[name.from]) {
    state.raised.erase(state.raised.begin());
    ++state.merged;
  }
  std::optional<Signal> signal = std::move(state.raised.front());
  state.raised.erase(state.raised.begin());
  state.wait_tick = tick;
  return signal;
}

void Flags::report_leftovers() const {
  for (const State& state : states_) {
    if (!state.raised.empty()) observer_.on(FlagLeftSet{core_, state.name, *state.raised.back().site});
  }
}

}  // namespace cubesim
