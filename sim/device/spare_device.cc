#include "sim/device/spare_device.h"

namespace cubesim {
namespace {

// A device reads all its other fields as it runs.
bool is_built_alike(const Chip& a, const Chip& b) {
  return a.clock_mhz == b.clock_mhz && a.queue_depth == b.queue_depth &&
         a.vectors_per_core == b.vectors_per_core && a.cores == b.cores;
}

}  // namespace

struct SpareDevice::Built {
  Built(Chip of, Device::Size cores) : chip(std::move(of)), size(cores), device(chip, size) {}

  Chip chip;
  Device::Size size;
  Device device;
};

std::unique_ptr<SpareDevice::Built>& SpareDevice::kept() {
  static thread_local std::unique_ptr<Built> built;
  return built;
}

SpareDevice::SpareDevice(const Chip& chip, Device::Size size) : built_(std::move(kept())) {
  if (built_ && is_built_alike(built_->chip, chip)) {
    const Device::Size has = built_->size;
    if (size.groups <= has.groups && (has.vector_cores || !size.vector_cores)) {
      built_->chip = chip;
      built_->device.reset();
      return;
    }
    size = {std::max(size.groups, has.groups), size.vector_cores || has.vector_cores};
  }
  built_ = std::make_unique<Built>(chip, size);
}

SpareDevice::~SpareDevice() {
  // A run that an error cut short may have left transfers in flight.
  if (!built_->device.has_failed()) kept() = std::move(built_);
}

Device& SpareDevice::device() const { return built_->device; }

}  // namespace cubesim
