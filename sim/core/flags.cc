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

void Flags::set(const FlagName& name, Signal&& signal) {
  State& state = find(name);
  if (state.raised() > 0 || signal.clock.local[name.to] < state.wait_tick) observer_.on(FlagSetAgain{});
  ++state.sets;
  if (state.raised() == 0) {
    state.signals.clear();
  } else {
    state.signals.erase(state.signals.begin(), state.signals.begin() + static_cast<ptrdiff_t>(state.taken));
  }
  state.taken = 0;
  if (state.raised() < kMostRaised) state.signals.push_back(std::move(signal));
}

const Signal* Flags::take(const FlagName& name, const Clock& waiter, uint32_t tick) {
  State& state = find(name);
  if (state.raised() == 0) return nullptr;
  while (state.raised() > 1 &&
         waiter.local[name.from] >= state.signals[state.taken + 1].clock.local[name.from]) {
    ++state.taken;
    ++state.merged;
  }
  state.wait_tick = tick;
  return &state.signals[state.taken++];
}

void Flags::report_leftovers() const {
  for (const State& state : states_) {
    if (state.raised() > 0) observer_.on(FlagLeftSet{core_, state.name, *state.signals.back().site});
  }
}

}  // namespace cubesim
