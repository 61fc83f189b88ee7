#include "sim/checks/checker.h"

#include "sim/checks/deadlock.h"
#include "sim/checks/op_check.h"

namespace cubesim {

Admission Checker::check_unless_known(const CoreId& core, const Issued& op) {
  if (op.repeat && faultless_[*op.repeat]) return Admission::kRun;
  const int64_t before = context_.findings.occurrences();
  const Admission admission = check_op(op, core, context_);
  if (op.repeat)
    faultless_[*op.repeat] = admission == Admission::kRun && context_.findings.occurrences() == before;
  return admission;
}

Admission Checker::admit(const CoreId& core, const Issued& op) {
  const Admission admission = check_unless_known(core, op);
  damaged_ |= admission == Admission::kDrop;
  if (effects_ != nullptr && admission == Admission::kSkip && core.is_vector())
    checks_of(core, op.block).undefined.note_empty(op);
  if (op.def->sync == Sync::kCrossSet && op.on(Attr::kMode) && context_.kernel.blocks > resident_blocks_) {
    context_.findings.add(FindingKind::kLimit, Severity::kError, {op.site->place}, [&] {
      return fmt::format(
          "This is a barrier over all {0} blocks, but only {1} run at a time. Launch at most {1}.",
          context_.kernel.blocks, resident_blocks_);
    });
  }
  if (effects_ != nullptr && admission == Admission::kRun && op.def->sync != Sync::kNone)
    checks_of(core, op.block).flags.check(core, op);
  return admission;
}

Checker::BlockChecks& Checker::checks_of(const CoreId& core, int64_t block) {
  blocks_.resize(std::max<size_t>(blocks_.size(), core.index + 1));
  std::unique_ptr<BlockChecks>& checks = blocks_[core.index];
  if (!checks || checks->block != block)
    checks = std::make_unique<BlockChecks>(context_, core, block, undefined_, *effects_);
  return *checks;
}

CoreId Checker::owner_of(const Tile& tile, const CoreId& user) const {
  if (!tile || tile.space == Space::kGm || (tile.space == Space::kUb) == user.is_vector()) return user;
  const int vector = user.is_vector() ? -1 : static_cast<int>(tile.owner);
  return {.index = user.group * context_.chip.cores_per_group() + 1 + vector,
          .group = user.group,
          .vector = vector};
}

void Checker::on(const Started& event) {
  // With races no longer looked for, only a serial run's values repeat.
  if (damaged_) return effects_->go_serial();
  const Issued& op = event.op;
  BlockChecks& own = checks_of(event.core, op.block);
  op.for_each_access([&](const TileUse& use) {
    const Space space = use.tile.space;
    if (space == Space::kGm && op.def->reached != nullptr) {
      for (const Tile& piece : op.def->reached(op, effects_->caught_up(event.core))) {
        if (gm_races_.check(event, {piece, use.access})) effects_->go_serial();
      }
      return;
    }
    if (space == Space::kGm) {
      if (gm_races_.check(event, use)) effects_->go_serial();
      return;
    }
    const CoreId owner = owner_of(use.tile, event.core);
    if (owner.index == event.core.index) own.races.check(event, use);
    if (context_.kernel.shares_buffers && (space == Space::kUb || space == Space::kL1))
      checks_of(owner, op.block).shared_races.check(event, use);
  });
  own.undefined.follow(event, checks_of(owner_of(op.out(), event.core), op.block).undefined);
}

// All vendor code sets a flag again once its wait has been issued. FlagOrder finds the sets that come sooner.
void Checker::on(const FlagSetAgain& /*event*/) {
  if (effects_ != nullptr) context_.findings.let_pass(FindingKind::kFlag);
}

void Checker::on(const FlagLeftSet& event) {
  if (effects_ == nullptr) return;
  const auto describe = [&] {
    return fmt::format(
        "The flag {} that line {} sets is left set when the kernel ends ({}), and would leak into the next "
        "one. "
        "It needs a wait.",
        event.flag.text(), event.site.place.line, event.core.name());
  };
  context_.findings.add(FindingKind::kFlag, Severity::kWarning, {event.site.place}, describe,
                        PipePair{event.flag.from, event.flag.to});
}

void Checker::on(const UnitFlagsLeftFull& event) {
  if (effects_ == nullptr || damaged_) return;
  context_.findings.add(FindingKind::kFlag, Severity::kWarning, {event.site.place}, [&] {
    return fmt::format(
        "This mmad leaves unit flags full that no fixpipe empties ({}). Store all of its result with "
        "unit_flag=3.",
        event.core.name());
  });
}

void Checker::on(const CounterOverflowed& event) {
  context_.findings.add(FindingKind::kFlag, Severity::kError, {event.site.place}, [&] {
    return fmt::format(
        "The counter of cross-core flag {} overflows: it is set more than {} times before it is waited for "
        "({}). "
        "Wait for a flag back before setting it again.",
        event.id, context_.chip.cross_flag_count, event.core.name());
  });
}

void Checker::on(const CounterContested& event) {
  if (effects_ == nullptr) return;
  context_.findings.add(FindingKind::kFlag, Severity::kWarning, {event.earlier.place, event.site.place}, [&] {
    return fmt::format(
        "Lines {} and {} both {} cross-core flag {}, from different pipes, and only timing says which is "
        "first ({}). Each "
        "can then stand for the other, and hide a race or a hang. Give each pipe its own id.",
        event.earlier.place.line, event.site.place.line, event.by_waits ? "wait for" : "set", event.id,
        event.core.name());
  });
}

void Checker::on(const CounterInherited& event) {
  if (effects_ == nullptr) return;
  context_.findings.add(FindingKind::kFlag, Severity::kWarning, {event.set.place, event.wait.place}, [&] {
    return fmt::format(
        "The wait on line {} takes a count of cross-core flag {} that line {} set in another block ({}). "
        "That works only "
        "while the two blocks share a core. Give each block as many waits as sets.",
        event.wait.place.line, event.id, event.set.place.line, event.core.name());
  });
}

void Checker::on(const CounterLeftSet& event) {
  if (effects_ == nullptr) return;
  context_.findings.add(FindingKind::kFlag, Severity::kWarning, {event.site.place}, [&] {
    return fmt::format(
        "Cross-core flag {0} is left set when the kernel ends, and would leak into the next one. Match it "
        "with {1}.",
        event.id,
        is_pto(event.site.place) ? "a wait, or each push with a pop"
                                 : fmt::format("`cross_wait {}`", event.id));
  });
}

void Checker::on(const BlockFaulted& event) {
  context_.findings.add(FindingKind::kScalar, Severity::kError, {event.fault.place}, [&] {
    return fmt::format("{}; block {} stops here", event.fault.cause, event.block);
  });
}

void Checker::on(const CheckFailed& event) {
  const FailedCheck& check = event.check;
  context_.findings.add(check.kind, check.severity, {check.place}, [&] {
    return context_.kernel.blocks == 1 ? check.message
                                       : fmt::format("{} (block {})", check.message, event.block);
  });
}

void Checker::on(const Hung& event) { report_deadlock(event, context_); }

}  // namespace cubesim
