#include "sim/core/sync_unit.h"

namespace cubesim {

bool SyncUnit::run(PipeUnit& unit, const Queued& op) {
  const auto stall_for = [&](const auto& signal) {
    if (signal) unit.stall_until(*signal, *op.site);
    return static_cast<bool>(signal);
  };
  switch (op.sync) {
    case Sync::kSetFlag: {
      const FlagName flag = op.flag;
      flags_.set(flag, unit.signal_at_head(*op.site, run_.chip.timing.flag));
      pipes_.mark(flag.to);
      return true;
    }
    case Sync::kWaitFlag: return stall_for(flags_.take(op.flag, unit.clock(), unit.head_tick()));
    case Sync::kCrossSet: set_cross_flag(unit, op); return true;
    case Sync::kCrossWait:
      return stall_for(
          run_.cross_flags.take(core_, block_, op.scope, op.flag.id, unit.signal_at_head(*op.site, {})));
    case Sync::kGetToken: return op.waits_at_release || tokens_.await(unit, op);
    case Sync::kReleaseToken:
      if (op.waits_at_release && !tokens_.await(unit, op)) return false;
      tokens_.release(op, unit.signal_at_head(*op.site, run_.chip.timing.flag));
      return true;
    case Sync::kBarrier:
      if (op.flag.from == Pipe::kAll) return drain_pipes(unit, *op.site);
      unit.stall_until(unit.signal_at_head(*op.site, {}), *op.site);
      return true;
    case Sync::kNone: break;
  }
  broken_invariant("only flags and barriers reach the sync unit");
}

void SyncUnit::set_cross_flag(const PipeUnit& unit, const Queued& op) {
  Signal leaving = unit.signal_at_head(*op.site, run_.chip.timing.cross_flag);
  const std::vector<int> receivers =
      run_.cross_flags.set(core_, block_, *op.scope, op.flag.id, std::move(leaving));
  // A group's cores share a log, so only a flag between groups needs the values to catch up.
  if (op.scope == Scope::kAll && !receivers.empty() && run_.effects != nullptr) run_.effects->drain();
  for (const int core : receivers) scheduler_.signal_core(core);
}

bool SyncUnit::drain_pipes(PipeUnit& scalar, const Site& site) {
  for (const auto& unit : pipes_) {
    if (unit.get() != &scalar && !unit->empty()) return false;
  }
  for (const auto& unit : pipes_) {
    if (unit.get() != &scalar) scalar.stall_until(unit->signal_drained(site), site);
  }
  return true;
}

}  // namespace cubesim
