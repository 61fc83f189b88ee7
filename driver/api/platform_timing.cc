// For sc_spawn.
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "driver/api/platform_timing.h"

#include "base/error.h"

namespace cubesim {

// A platform's target may wait, so each transfer has a thread.
void PlatformTiming::accept(const Pending& pending) {
  sc_core::sc_spawn([this, pending] { serve(pending); });
}

void PlatformTiming::serve(const Pending& pending) {
  TileTransaction& tile = *pending.tile;
  tile.transfer = {};
  sc_core::sc_time delay;
  try {
    for (const Runs& rows : tile.request.rows) {
      for (int64_t row = 0; row < rows.count && !failure_; ++row)
        send_row_(pending.payload->get_command(), Bytes(rows.start + row * rows.stride), Bytes(rows.length),
                  delay);
      tile.transfer.misses += Bytes(rows.length) * rows.count;
      tile.transfer.requests += rows.count;
    }
  } catch (const InputError&) {
    failure_ = std::current_exception();
  }
  if (pending.payload->is_write()) tile.transfer.written_back = tile.transfer.misses;
  sc_core::wait(delay);
  respond(pending, failure_ ? tlm::TLM_GENERIC_ERROR_RESPONSE : tlm::TLM_OK_RESPONSE, sc_core::SC_ZERO_TIME);
}

void PlatformTiming::rethrow_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace cubesim
