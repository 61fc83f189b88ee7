// When a GM transfer ends, given all the others. It is held to the slowest of its core's port, the L2, the
// HBM and the cores that read the same lines. Transfers must come in the order in which they start.
#pragma once

#include "models/cost.h"
#include "sim/memory/l2_cache.h"

namespace cubesim {

struct GmRequest {
  int core;
  Port port;
  const Tile* tile;
  Cycles start;
};

struct GmResponse {
  Cost cost;
  Transfer transfer;
};

class Contention {
 public:
  Contention(const Chip& chip, const std::vector<Bytes>& argument_sizes);
  GmResponse serve(const GmRequest& request);
  // For a new launch whose time starts at 0. L2 keeps its lines.
  void restart();

 private:
  // The cores that are reading one tile at the same time.
  struct Crowd {
    uint64_t key = 0;
    int last_core = -1;
    int readers = 0;
    double until = 0;   // the last of them ends
    double filled = 0;  // the lines that the first one missed have arrived
  };
  static constexpr size_t kCrowds = 4096;

  double join_crowd(const GmRequest& request, const Transfer& transfer, double end);

  const Chip& chip_;
  L2Cache l2_;
  double l2_free_ = 0, hbm_free_ = 0;
  std::vector<Crowd> crowds_;
  std::vector<const Crowd*> last_crowds_;  // by core
};

}  // namespace cubesim
