// What a transfer asks of its core's port to GM, and of the shared L2 and HBM. The model and the scheduler's
// estimate share this.
#pragma once

#include "models/chip.h"

namespace cubesim {

enum class Port : uint8_t { kCubeLoad, kVectorLoad, kCubeStore, kVectorStore };
constexpr bool is_store(Port port) { return port == Port::kCubeStore || port == Port::kVectorStore; }
constexpr bool on_vector_core(Port port) { return port == Port::kVectorLoad || port == Port::kVectorStore; }

// The requests that these rows of GM are cut into, on average over the places where a row can start.
double request_count(const Timing& timing, const Runs& rows);

// In cycles, when nothing else contends.
struct PortTime {
  double through = 0;    // to pass the port
  double in_flight = 0;  // for the places in flight to come free often enough
  double latency = 0;    // of an average request of a load
};
// Given the sectors that hit and missed.
PortTime port_time(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses);
// In a stream of such transfers.
double port_cycles(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses);

// The cycles for which they would fill the whole of L2's bandwidth, or of HBM's.
double l2_cycles(const Timing& timing, Bytes sectors, Bytes fetched);
double hbm_cycles(const Timing& timing, Bytes fetched, double rows_fetched, Bytes written_back);

}  // namespace cubesim
