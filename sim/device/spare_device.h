// Building a device takes longer than a short run, so each thread keeps one between runs.
#pragma once

#include "sim/device/device.h"

namespace cubesim {

// An empty device for timing-only launches. It gives the cycles that a new one would.
class SpareDevice {
 public:
  SpareDevice(const Chip& chip, Device::Size size);
  SpareDevice(const SpareDevice&) = delete;
  SpareDevice& operator=(const SpareDevice&) = delete;
  ~SpareDevice();

  Device& device() const;

 private:
  struct Built;
  static std::unique_ptr<Built>& kept();

  std::unique_ptr<Built> built_;
};

}  // namespace cubesim
