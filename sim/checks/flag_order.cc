#include "sim/checks/flag_order.h"

namespace cubesim {

void FlagOrder::check(const CoreId& core, const Issued& op) {
  const bool sets = op.def->sync == Sync::kSetFlag;
  if (!sets && op.def->sync != Sync::kWaitFlag) return;
  const FlagName& flag = op.flag;
  const Site* earlier = std::exchange(unawaited_[flag.from][flag.to][flag.id], sets ? op.site : nullptr);
  if (!sets || earlier == nullptr) return;
  const auto describe = [&] {
    return fmt::format(
        "Line {} sets the flag {} again, with no wait for it since line {} set it ({}). A flag is one bit, "
        "so a "
        "set can be lost and the chip can hang.",
        op.line(), flag.text(), earlier->place.line, whereabouts(core, op));
  };
  context_.findings.add(FindingKind::kFlag, Severity::kWarning, {earlier->place, op.site->place}, describe,
                        PipePair{flag.from, flag.to});
}

}  // namespace cubesim
