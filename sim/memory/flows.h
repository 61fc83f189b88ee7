// The transfers in flight, as fluids that share L2 and HBM. Whenever one comes or goes, all are paced anew.
//
// Alone, a transfer takes its port's time. Where the transfers together ask for more than a tier has, a queue
// builds in front of it until they no longer do, and delays each in proportion to its use of that tier.
#pragma once

#include <array>
#include <vector>

#include "sim/events/moment.h"
#include "sim/memory/region.h"

namespace cubesim {

// What one transfer asks for. The times are in cycles.
struct Demand {
  int ticket = 0;  // the caller's name for it
  double alone = 0;
  double l2 = 0, hbm = 0;  // for which it would fill the whole tier

  // Only for loads.
  Runs rows;                   // at device addresses
  int reader = 0;              // loads of one reader do not contend for lines
  double for_each_reader = 0;  // cores take turns at a line
  bool fetches = false;        // some of it comes from HBM
};

struct Landed {
  int ticket;
  bool fetched;  // by itself, or by a load that it had to wait for
  HeldUp held_up;
};

class Flows {
 public:
  Flows(Bytes line, Bytes sector) : line_(line), sector_(sector) {}

  bool empty() const { return flows_.empty(); }
  // Time never goes back while any is in flight.
  void add(const Demand& demand, Cycles now);
  // When the next will end, unless another comes first.
  Cycles next_end() const { return next_end_; }
  // Takes out those that have ended by `now`.
  const std::vector<Landed>& land(Cycles now);

 private:
  static constexpr size_t kL2 = 0, kHbm = 1, kTiers = 2;
  static constexpr int kNobody = -1;

  struct Flow {
    Demand demand;
    Region lines;
    double readers = 1;                   // on an average line of it, itself included
    double left = 1;                      // the share still to move
    double pace = 0;                      // the share that it moves in a cycle
    std::array<double, kTiers> queued{};  // cycles so far, as is the next
    double sharing = 0;
    int follows = kNobody;  // a load that is still fetching most of its bytes
  };

  void advance(Cycles now);
  // `change` is 1 for a load that comes, and -1 for one that goes.
  void count_readers(Flow& flow, double change);
  // Paces all under the present queues. True if one of those had to change.
  bool adjust_queues();
  void pace();

  Bytes line_, sector_;
  std::vector<Flow> flows_;
  std::vector<Landed> landed_;
  std::array<double, kTiers> queues_{};  // cycles of waiting for each cycle of service
  Cycles now_, next_end_;
};

}  // namespace cubesim
