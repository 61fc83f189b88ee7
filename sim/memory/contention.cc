#include "sim/memory/contention.h"

#include <algorithm>

namespace cubesim {

void Contention::restart(Bytes end_of_memory) {
  l2_.cover(end_of_memory);
  l2_free_ = hbm_free_ = 0;
  readings_.clear();
}

double Contention::share_lines(const GmRequest& request, const Transfer& transfer, double end) {
  if (request.core >= std::ssize(readings_)) readings_.resize(request.core + 1);
  Reading& own = readings_[request.core];
  // The first to come cannot know who will follow, so it expects the company that its last load had.
  const int expected = own.readers;
  own = {.line =
             (request.buffer.count() + Geometry(*request.tile).first_byte()) / chip_.timing.line().count()};
  const double start = request.start.real();
  const double filled = transfer.misses > Bytes(0) ? end : 0;
  company_.clear();
  for (Reading& other : readings_) {
    if (other.line != own.line || other.end <= start + 1) continue;
    company_.push_back(&other);
    end = std::max(end, other.filled);
  }
  own.readers += static_cast<int>(company_.size());
  for (Reading* other : company_) other->readers = std::max(other->readers, own.readers);
  const bool paired = on_vector_core(request.port) && chip_.timing.paired_vector_reads;
  const double readers =
      std::max(own.readers, expected) / (paired ? static_cast<double>(chip_.vectors_per_core) : 1);
  own.filled = filled;
  return own.end = std::max(
             end, start + static_cast<double>(transfer.requests) * readers * chip_.timing.shared_line_cost);
}

GmResponse Contention::serve(const GmRequest& request) {
  const Timing& timing = chip_.timing;
  const Tile& tile = *request.tile;
  const bool store = is_store(request.port);
  const double start = request.start.real();
  Transfer total;
  double end = start;
  const auto serve_rows = [&](Runs rows) {
    rows.start += request.buffer.count();
    const Transfer part = l2_.access(rows, store ? Access::kWrite : Access::kRead);
    end += port_cycles(timing, request.port, rows, part.hits, part.misses);
    total = {total.hits + part.hits, total.misses + part.misses, total.written_back + part.written_back,
             total.requests + request_count(timing, rows)};
  };
  const Geometry geometry(tile);
  if (tile.step == 1) {
    geometry.for_each_runs(serve_rows);
  } else {
    // A gather asks for each element by itself.
    for (int64_t outer = 0; outer < geometry.outers(); ++outer) {
      serve_rows({(geometry.line_offset(outer) + geometry.inner_offset(0)) * bits_of(tile.type) / 8,
                  host_bytes(tile.type), tile.step * bits_of(tile.type) / 8, geometry.inners()});
    }
  }

  l2_free_ = std::max(l2_free_, start) +
             (total.hits + total.misses).real() / (timing.l2_peak * timing.l2_efficiency);
  end = std::max(end, l2_free_);
  const Bytes fetched = store ? Bytes() : total.misses;
  if (const Bytes hbm = fetched + total.written_back; hbm > Bytes(0)) {
    hbm_free_ = std::max(hbm_free_, start) + hbm.real() / (timing.hbm_peak * timing.hbm_efficiency);
    end = std::max(end, hbm_free_);
  }
  if (!store) end = share_lines(request, total, end);
  return {
      {whole_cycles(end - start), timing.hit_latency + (fetched > Bytes(0) ? timing.miss_latency : Cycles())},
      total};
}

}  // namespace cubesim
