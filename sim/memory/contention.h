// When a GM transfer ends, given all the others. It is held to the slowest of its core's port, the L2, the
// HBM and the cores that read the same lines. Transfers must come in the order in which they start.
#pragma once

#include "models/port_cost.h"
#include "sim/memory/l2_cache.h"

namespace cubesim {

struct GmRequest {
  int core;
  Port port;
  Bytes buffer;  // the address that the tile's own counts from
  const Tile* tile;
  Cycles start;
};

struct GmResponse {
  Cost cost;
  Transfer transfer;
};

class Contention {
 public:
  explicit Contention(const Chip& chip) : chip_(chip), l2_(chip.l2, chip.timing.sector) {}
  GmResponse serve(const GmRequest& request);
  // For a new launch whose time starts at 0. L2 keeps its lines.
  void restart(Bytes end_of_memory);

 private:
  // A core's latest load.
  struct Reading {
    int64_t line = -1;  // its first
    int readers = 1;    // the cores that were on that line with it, itself included
    double end = 0;
    double filled = 0;  // when what it missed has arrived
  };

  double share_lines(const GmRequest& request, const Transfer& transfer, double end);

  const Chip& chip_;
  L2Cache l2_;
  double l2_free_ = 0, hbm_free_ = 0;
  std::vector<Reading> readings_;
  std::vector<Reading*> company_;  // kept only for its storage
};

}  // namespace cubesim
