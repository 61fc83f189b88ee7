// What a core's TLM-2.0 transactions carry besides the generic payload.
//
// A transaction is one tile, at the address of its first byte and as long as all its rows together. It
// carries time, not values. A target that ignores this extension sees a plain burst.
#pragma once

#include <boost/container/small_vector.hpp>
#include <systemc>
#include <tlm>

#include "models/port_cost.h"
#include "sim/events/events.h"

namespace cubesim {

struct GmRequest {
  int core = 0;
  Pipe pipe = Pipe::kMte2;
  Port port = Port::kCubeLoad;
  bool bypasses_l2 = false;
  boost::container::small_vector<Runs, 2> rows;  // at device addresses
};

struct TileTransaction : tlm::tlm_extension<TileTransaction> {
  GmRequest request;
  Transfer transfer;  // the target's answer

  tlm_extension_base* clone() const override { return new TileTransaction(*this); }
  void copy_from(const tlm_extension_base& other) override {
    *this = static_cast<const TileTransaction&>(other);
  }
};

}  // namespace cubesim
