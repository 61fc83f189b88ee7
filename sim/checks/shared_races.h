// Finds accesses to one core's buffer, by different cores of its block, that no cross-core flag orders.
#pragma once

#include <map>

#include "sim/checks/context.h"
#include "sim/stream/history.h"

namespace cubesim {

// Lasts for one block. It sees a cube core's L1, or a vector core's UB.
class SharedRaces {
 public:
  SharedRaces(const CheckContext& context, const CoreId& owner) : context_(context), owner_(owner) {}

  void check(const Started& started, const TileUse& use);

 private:
  struct User {
    CoreId core;
    History history;
  };

  const CheckContext& context_;
  CoreId owner_;
  std::map<int, User> users_;  // by CoreId::index
};

}  // namespace cubesim
