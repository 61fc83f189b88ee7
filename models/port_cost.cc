#include "models/port_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cubesim {
namespace {

int64_t lowest_bit(int64_t value) { return value & -value; }

// The power of two that all rows are aligned to. A start counts only if it is off a block.
int64_t alignment_of(const Timing& timing, const Runs& rows) {
  return lowest_bit(rows.stride | rows.start % timing.aligned_store.count() | INT64_C(1) << 62);
}

// 0 when no row straddles a boundary needlessly, rising to 1 as the pitch's alignment is halved again and
// again.
double misalignment(const Timing& timing, const Runs& rows, Bytes boundary) {
  if (rows.count == 1) return 0;
  const int wanted = std::countr_zero(std::bit_ceil<uint64_t>(std::min(rows.length, boundary.count())));
  const double halvings = wanted - std::countr_zero<uint64_t>(alignment_of(timing, rows));
  return std::clamp(halvings / timing.misalignment_halvings, 0.0, 1.0);
}

double store_cycles(const Timing& timing, const Runs& rows, double share, Bytes sectors) {
  const bool unaligned = misalignment(timing, rows, timing.aligned_store) > 0;
  return sectors.real() / timing.store_rate / share +
         (unaligned ? sectors.real() / timing.request.real() * timing.unaligned_store_cost : 0);
}

}  // namespace

double request_count(const Timing& timing, const Runs& rows) {
  // At a pitch that is not aligned, a request is no larger than the rows' alignment, or than a sector.
  const int64_t aligned = std::max(alignment_of(timing, rows), timing.sector.count());
  const bool whole = rows.count == 1 || aligned >= timing.aligned_pitch.count();
  const int64_t size = whole ? timing.request.count() : std::min(aligned, timing.request.count());
  // The rows start at each multiple of `step` within a request equally often.
  const int64_t step = rows.count == 1 || rows.stride == 0 ? size : std::min(lowest_bit(rows.stride), size);
  const int64_t reach = (rows.start % step + rows.length - 1) / step * step;
  return static_cast<double>(rows.count) * (1 + static_cast<double>(reach) / static_cast<double>(size));
}

PortTime port_time(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses) {
  const bool vector = on_vector_core(port);
  const double share = vector ? timing.vector_port_share : 1;
  const auto row_count = static_cast<double>(rows.count);
  const double stepping = row_count * (vector ? timing.vector_row_cost : timing.row_cost);
  const double bytes = (hits + misses).real();
  if (is_store(port)) return {store_cycles(timing, rows, share, hits + misses) + stepping};

  const double missing = misses.real() / bytes;
  const double moving =
      (hits.real() / timing.hit_rate + misses.real() / std::min(timing.miss_rate, timing.hit_rate)) / share;
  const double realigning = bytes / timing.request.real() * misalignment(timing, rows, timing.aligned_pitch) *
                            timing.unaligned_load_cost;
  const double through_port = moving + stepping + row_count * missing * timing.miss_row_cost + realigning;
  // Little's law: each request keeps its place, and its room in the core's buffer, for the whole latency.
  const double latency = timing.hit_latency.real() + missing * timing.miss_latency.real();
  const double rounds =
      std::max(bytes / timing.bytes_in_flight, request_count(timing, rows) / timing.requests_in_flight) /
      share;
  return {through_port, rounds * latency, latency};
}

double port_cycles(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses) {
  const PortTime time = port_time(timing, port, rows, hits, misses);
  return std::max(time.through, time.in_flight);
}

double l2_cycles(const Timing& timing, Bytes sectors, Bytes fetched) {
  return (sectors.real() + fetched.real() * timing.l2_fill_cost) / (timing.l2_peak * timing.l2_efficiency);
}

double hbm_cycles(const Timing& timing, Bytes fetched, double rows_fetched, Bytes written_back) {
  return (fetched.real() + rows_fetched * timing.hbm_row_bytes +
          written_back.real() * timing.write_back_cost) /
         (timing.hbm_peak * timing.hbm_efficiency);
}

}  // namespace cubesim
