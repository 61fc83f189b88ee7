// Finds a flag that one block sets twice with no wait for it in between, in the program's order.
#pragma once

#include "sim/checks/context.h"

namespace cubesim {

class FlagOrder {
 public:
  explicit FlagOrder(const CheckContext& context) : context_(context) {}

  // For every instruction, as it is issued.
  void check(const CoreId& core, const Issued& op);

 private:
  const CheckContext& context_;
  PerPipe<PerPipe<std::array<const Site*, kFlagIds>>> unawaited_{};  // [from][to][id]: the last set, if any
};

}  // namespace cubesim
