#include "base/interrupt.h"

#include <atomic>

#include "cubesim/error.h"

namespace cubesim {
namespace {
std::atomic<bool> interrupt_requested{false};
}  // namespace

void request_interrupt(bool requested) { interrupt_requested = requested; }

void poll_interrupt() {
  if (interrupt_requested.load(std::memory_order_relaxed)) throw Interrupted();
}

}  // namespace cubesim
