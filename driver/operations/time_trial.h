#pragma once

#include "driver/launch/setup.h"
#include "sim/device/device.h"

namespace cubesim {

// Times lowered programs with no values, no listeners and no report. Building a device takes longer than a
// short trial, so they share one.
class TimeTrials {
 public:
  explicit TimeTrials(const Setup& setup) : setup_(setup) {}

  // On the setup's chip, with an empty L2 of this size.
  Cycles time(const Program& program, Bytes l2);

 private:
  Device& device_for(const Launch& launch);

  const Setup& setup_;
  Chip chip_ = setup_.chip;
  Device::Size size_{};
  std::optional<Device> device_;
};

}  // namespace cubesim
