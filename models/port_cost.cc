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
  const double share = vector ? timing.vector_port_share : 1;
  const auto row_count = static_cast<double>(rows.count);
  const auto requests = static_cast<double>(request_count(timing, rows));
  const double stepping = row_count * (vector ? timing.vector_row_cost : timing.row_cost);
  const double bytes = (hits + misses).real();
  if (is_store(port)) {
    const bool unaligned = misalignment(timing, rows, timing.aligned_store) > 0;
    return bytes / timing.store_rate / share + stepping +
           (unaligned ? requests * timing.unaligned_store_cost : 0);
  }
  // The rates are fitted apart, but a miss comes through L2 as a hit does, and so is never the faster.
  const double if_all_hit = bytes / timing.hit_rate / share;
  const double moving = (hits.real() / timing.hit_rate + misses.real() / timing.miss_rate) / share +
                        row_count * misses.real() / bytes * timing.miss_row_cost;
  return std::max(moving, if_all_hit) + stepping +
         requests * misalignment(timing, rows, timing.aligned_pitch) * timing.unaligned_load_cost;
}

}  // namespace cubesim
