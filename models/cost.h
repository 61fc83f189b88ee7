// How long one instruction takes when nothing else contends. The model and the scheduler's estimate share
// these.
#pragma once

#include "isa/op.h"
#include "models/chip.h"

namespace cubesim {

inline constexpr Bytes kLine{512};    // of L2, and the most that one request carries
inline constexpr Bytes kSector{128};  // hits and misses are counted in these

// The pipe is held for `occupancy`; the result can be used `latency` later.
struct Cost {
  Cycles occupancy, latency;
};

// For a GM transfer this is only the part inside the core.
Cost local_cost(const Chip& chip, const Op& op);

int64_t k_per_cycle(const Chip& chip, const Op& mmad);
int64_t mmad_steps(int64_t m, int64_t n, int64_t k, int64_t line, int64_t k_per_cycle);
double move_cycles(const Timing& timing, Space to, Bytes size);
double fixpipe_cycles(const Timing& timing, int64_t elements, DType out);

enum class Port : uint8_t { kCubeLoad, kVectorLoad, kCubeStore, kVectorStore };
constexpr bool is_store(Port port) { return port >= Port::kCubeStore; }
constexpr bool on_vector_core(Port port) { return port == Port::kVectorLoad || port == Port::kVectorStore; }

inline int64_t request_count(const Runs& rows) { return rows.count * ceil_div(rows.length, kLine.count()); }
// The time that one core's port needs for these rows of GM, given the sectors that hit and missed.
double port_cycles(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses);

}  // namespace cubesim
