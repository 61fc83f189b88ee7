// Finds accesses to one core's buffers that no flag orders, whatever this run's timing did.
#pragma once

#include "sim/checks/context.h"
#include "sim/stream/history.h"

namespace cubesim {

class LocalRaces {
 public:
  explicit LocalRaces(const CheckContext& context) : context_(context) {}

  void check(const Started& started, const TileUse& use);

 private:
  // One of the two accesses in a race.
  struct Racer {
    const Footprint& footprint;
    Pipe pipe;
    Direction direction;
  };

  void report_race(const Started& started, const Racer& earlier, const Racer& now);
  bool check_clobbering(const Started& started, const Footprint& load);
  void check_barrier(const Started& started, const TileUse& use, const Footprint& footprint);
  void check_vector_order(const Started& started, const TileUse& use, const Footprint& footprint);
  std::string overlap_hint(const Footprint& a, const Footprint& b) const;

  const CheckContext& context_;
  PerSpace<History> histories_;
};

}  // namespace cubesim
