// How long a core's port to GM takes when nothing else contends. The model and the scheduler's estimate share
// this.
#pragma once

#include "models/chip.h"

namespace cubesim {

enum class Port : uint8_t { kCubeLoad, kVectorLoad, kCubeStore, kVectorStore };
constexpr bool is_store(Port port) { return port == Port::kCubeStore || port == Port::kVectorStore; }
constexpr bool on_vector_core(Port port) { return port == Port::kVectorLoad || port == Port::kVectorStore; }

inline int64_t request_count(const Timing& timing, const Runs& rows) {
  return rows.count * ceil_div(rows.length, timing.request.count());
}

// For these rows of GM, given the sectors that hit and missed.
double port_cycles(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses);

}  // namespace cubesim
