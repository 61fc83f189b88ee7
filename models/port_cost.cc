#include "models/port_cost.h"

#include <algorithm>
#include <bit>

namespace cubesim {
namespace {

// 0 when no row straddles a boundary needlessly, rising to 1 as the pitch's alignment is halved again and
// again.
double misalignment(const Timing& timing, const Runs& rows, Bytes boundary) {
  if (rows.count == 1) return 0;
  const int wanted = std::countr_zero(std::bit_ceil<uint64_t>(std::min(rows.length, boundary.count())));
  const int64_t offset = rows.start % timing.aligned_store.count();
  const double halvings = wanted - std::countr_zero<uint64_t>(rows.stride | offset);
  return std::clamp(halvings / timing.misalignment_halvings, 0.0, 1.0);
}

}  // namespace

double port_cycles(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses) {
  const bool vector = on_vector_core(port);
  double moving = 0;
  double per_row = vector ? timing.vector_row_cost : timing.row_cost;
  double per_request = 0;
  if (is_store(port)) {
    moving = (hits + misses).real() / timing.store_rate;
    if (misalignment(timing, rows, timing.aligned_store) > 0) per_request = timing.unaligned_store_cost;
  } else {
    moving = hits.real() / timing.hit_rate + misses.real() / timing.miss_rate;
    per_row += misses.real() / (hits + misses).real() * timing.miss_row_cost;
    per_request = misalignment(timing, rows, timing.aligned_pitch) * timing.unaligned_load_cost;
  }
  return moving / (vector ? timing.vector_port_share : 1) + static_cast<double>(rows.count) * per_row +
         static_cast<double>(request_count(timing, rows)) * per_request;
}

}  // namespace cubesim
