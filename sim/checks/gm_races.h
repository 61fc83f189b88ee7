// Finds accesses to GM that nothing orders, within a core and between cores. Lasts for one kernel.
#pragma once

#include <memory>

#include "sim/checks/local_races.h"

namespace cubesim {

class GmRaces {
 public:
  GmRaces(const Program& program, const Kernel& kernel, Findings& findings);
  ~GmRaces();

  // Returns whether it races with another core.
  bool check(const Started& started, const Tile& tile, Access access);

 private:
  struct Visit;
  struct Shadows;

  bool compare(const Started& started, const Tile& tile, const Visit& earlier, const Visit& now, Bytes first,
               Bytes size);

  const Program& program_;
  Findings& findings_;
  std::vector<ArgumentUse> uses_;  // arguments that are only read need no tracking
  std::unique_ptr<Shadows> shadows_;
};

}  // namespace cubesim
