#include "sim/memory/contention.h"

#include <algorithm>

#include "base/hash.h"

namespace cubesim {

Contention::Contention(const Chip& chip, const std::vector<Bytes>& argument_sizes) : chip_(chip), l2_(chip.l2, argument_sizes) {
  restart();
}

void Contention::restart() {
  l2_free_ = hbm_free_ = 0;
  crowds_.assign(kCrowds, {});
  last_crowds_.assign(static_cast<size_t>(chip_.cores) * (1 + chip_.vectors_per_core), nullptr);
}

double Contention::join_crowd(const GmRequest& request, const Transfer& transfer, double end) {
  const uint64_t key = random_bits(request.tile->argument, Geometry(*request.tile).first_byte());
  Crowd& crowd = crowds_[key % kCrowds];
  // The first to come cannot know who will follow, so it expects the company that its last load had.
  const Crowd* last = std::exchange(last_crowds_[request.core], &crowd);
  const int expected = last != nullptr ? last->readers : 1;
  const double start = request.start.real();
  if (crowd.key != key || crowd.until <= start) crowd = {.key = key};
  if (std::exchange(crowd.last_core, request.core) != request.core) ++crowd.readers;
  const bool paired = on_vector_core(request.port) && chip_.timing.paired_vector_reads;
  const double readers = std::max(crowd.readers, expected) / (paired ? static_cast<double>(chip_.vectors_per_core) : 1);
  if (transfer.misses > Bytes(0)) crowd.filled = std::max(crowd.filled, end);
  end = std::max({end, crowd.filled, start + static_cast<double>(transfer.requests) * readers * chip_.timing.shared_line_cost});
  crowd.until = std::max(crowd.until, end);
  return end;
}

GmResponse Contention::serve(const GmRequest& request) {
  const Timing& timing = chip_.timing;
  const Tile& tile = *request.tile;
  const bool store = is_store(request.port);
  const double start = request.start.real();
  Transfer total;
  double end = start;
  const auto serve_rows = [&](const Runs& rows) {
    const Transfer part = l2_.access(tile.argument, rows, store);
    end += port_cycles(timing, request.port, rows, part.hits, part.misses);
    total = {total.hits + part.hits, total.misses + part.misses, total.written_back + part.written_back, total.requests + part.requests};
  };
  const Geometry geometry(tile);
  if (tile.step == 1) {
    geometry.for_each_runs(serve_rows);
  } else {
    // A gather asks for each element by itself.
    for (int64_t outer = 0; outer < geometry.outers(); ++outer) {
      serve_rows({(geometry.line_offset(outer) + geometry.inner_offset(0)) * bits_of(tile.type) / 8, host_bytes(tile.type),
                  tile.step * bits_of(tile.type) / 8, geometry.inners()});
    }
  }

  l2_free_ = std::max(l2_free_, start) + (total.hits + total.misses).real() / (timing.l2_peak * timing.l2_efficiency);
  end = std::max(end, l2_free_);
  const Bytes fetched = store ? Bytes() : total.misses;
  if (const Bytes hbm = fetched + total.written_back; hbm > Bytes(0)) {
    hbm_free_ = std::max(hbm_free_, start) + hbm.real() / (timing.hbm_peak * timing.hbm_efficiency);
    end = std::max(end, hbm_free_);
  }
  if (!store) end = join_crowd(request, total, end);
  return {{whole_cycles(end - start), timing.hit_latency + (fetched > Bytes(0) ? timing.miss_latency : Cycles())}, total};
}

}  // namespace cubesim
