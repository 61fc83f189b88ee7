// Between the chip's cycles, which count from the start of a launch, and SystemC's time.
#pragma once

#include <algorithm>
#include <systemc>

#include "base/units.h"

namespace cubesim {

class ChipTime {
 public:
  explicit ChipTime(double clock_mhz)
      : period_(
            std::max(sc_core::sc_time(1000 / clock_mhz, sc_core::SC_NS), sc_core::sc_get_time_resolution())
                .value()),
        last_(static_cast<int64_t>((UINT64_C(1) << 61) / period_)) {}

  void begin_launch() { origin_ = sc_core::sc_time_stamp().value(); }
  Cycles now() const {
    return Cycles(static_cast<int64_t>((sc_core::sc_time_stamp().value() - origin_) / period_));
  }
  // SystemC cannot count much further.
  Cycles last() const { return last_; }

  sc_core::sc_time length_of(Cycles cycles) const {
    return sc_core::sc_time::from_value(period_ * cycles.count());
  }
  Cycles cycles_in(const sc_core::sc_time& time) const {
    return Cycles(static_cast<int64_t>(time.value() / period_));
  }
  sc_core::sc_time until(Cycles time) const { return length_of(std::max(time - now(), Cycles())); }

 private:
  uint64_t period_;
  Cycles last_;
  uint64_t origin_ = 0;
};

}  // namespace cubesim
