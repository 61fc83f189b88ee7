// Finds accesses to GM that nothing orders, within a core and between cores. Lasts for one kernel.
#pragma once

#include <memory>

#include "sim/checks/context.h"

namespace cubesim {

class GmRaces {
 public:
  explicit GmRaces(const CheckContext& context);
  ~GmRaces();

  // Returns whether it races with another core.
  bool check(const Started& started, const TileUse& use);

 private:
  struct PastAccess;
  struct Shadows;

  bool compare(const Started& started, const Tile& tile, const PastAccess& earlier, const PastAccess& now,
               Bytes first, Bytes size);

  const CheckContext& context_;
  std::vector<bool> tracked_;  // a buffer needs no tracking if none of its bytes is written
  std::unique_ptr<Shadows> shadows_;
};

}  // namespace cubesim
