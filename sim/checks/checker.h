// Watches the cores run one kernel, and turns what it sees into findings.
#pragma once

#include <bitset>

#include "sim/checks/flag_order.h"
#include "sim/checks/gm_races.h"
#include "sim/checks/local_races.h"
#include "sim/checks/shared_races.h"
#include "sim/checks/undefined_flow.h"
#include "sim/values/effect_logs.h"

namespace cubesim {

class Checker : public Observer {
 public:
  // Without `effects` the run is for timing only, and hazards are not looked for.
  Checker(const CheckContext& context, int resident_blocks, UndefinedValues& undefined, EffectLogs* effects)
      : context_(context),
        resident_blocks_(resident_blocks),
        undefined_(undefined),
        effects_(effects),
        gm_races_(context_, resident_blocks) {}

  Admission admit(const CoreId& core, const Issued& op) override;
  void on(const Started& event) override;
  void on(const FlagSetAgain& event) override;
  void on(const FlagLeftSet& event) override;
  void on(const UnitFlagsLeftFull& event) override;
  void on(const CounterOverflowed& event) override;
  void on(const CounterContested& event) override;
  void on(const CounterInherited& event) override;
  void on(const CounterLeftSet& event) override;
  void on(const BlockFaulted& event) override;
  void on(const CheckFailed& event) override;
  void on(const Hung& event) override;

 private:
  // The checks on one core's buffers, which last for one block.
  struct BlockChecks {
    BlockChecks(const CheckContext& context, const CoreId& core, int64_t number, UndefinedValues& shared,
                EffectLogs& effects)
        : block(number),
          flags(context),
          races(context),
          shared_races(context, core),
          undefined(context, shared, effects) {}
    int64_t block;
    FlagOrder flags;
    LocalRaces races;
    SharedRaces shared_races;
    UndefinedFlow undefined;
  };

  Admission check_unless_known(const CoreId& core, const Issued& op);
  BlockChecks& checks_of(const CoreId& core, int64_t block);
  CoreId owner_of(const Tile& tile, const CoreId& user) const;

  CheckContext context_;
  int resident_blocks_;
  UndefinedValues& undefined_;
  EffectLogs* effects_;
  GmRaces gm_races_;
  std::vector<std::unique_ptr<BlockChecks>> blocks_;  // by core
  std::bitset<kMostRepeats> faultless_;               // by Op::repeat
  // An instruction was dropped for a fault. What would follow from its absence is not worth reporting.
  bool damaged_ = false;
};

}  // namespace cubesim
