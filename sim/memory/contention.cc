#include "sim/memory/contention.h"

#include <algorithm>

namespace cubesim {

Contention::Contention(const Chip& chip, const std::vector<Bytes>& argument_sizes)
    : chip_(chip), l2_(chip.l2, argument_sizes) {
  restart();
}

void Contention::restart() {
  l2_free_ = hbm_free_ = 0;
  readings_.clear();
}

double Contention::share_lines(const GmRequest& request, const Transfer& transfer, double end) {
  if (request.core >= std::ssize(readings_)) readings_.resize(request.core + 1);
  Reading& own = readings_[request.core];
  // The first to come cannot know who will follow, so it expects the company that its last load had.
  const int expected = own.readers;
  own = {.line = Geometry(*request.tile).first_byte() / kLine.count(), .argument = request.tile->argument};
  const double start = request.start.real();
  const double filled = transfer.misses > Bytes(0) ? end : 0;
  for (Reading& other : readings_) {
    if (other.line != own.line || other.argument != own.argument || other.end <= start + 1) continue;
    ++own.readers;
    end = std::max(end, other.filled);
  }
  for (Reading& other : readings_) {
    if (other.line == own.line && other.argument == own.argument && other.end > start + 1)
      other.readers = std::max(other.readers, own.readers);
  }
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
  const auto serve_rows = [&](const Runs& rows) {
    const Transfer part = l2_.access(tile.argument, rows, store);
    end += port_cycles(timing, request.port, rows, part.hits, part.misses);
    total = {total.hits + part.hits, total.misses + part.misses, total.written_back + part.written_back,
             total.requests + part.requests};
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
