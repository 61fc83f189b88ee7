#include "sim/memory/memory_system.h"

#include <cmath>

namespace cubesim {

MemorySystem::MemorySystem(const sc_core::sc_module_name& name, const Chip& chip, const ChipTime& time)
    : MemoryTarget(name),
      chip_(chip),
      time_(time),
      l2_(empty_cache()),
      flows_(chip.timing.line(), chip.timing.sector) {
  SC_METHOD(land);
  sensitive << due_;
  dont_initialize();
}

void MemorySystem::begin_launch(Bytes end_of_memory) {
  l2_.cover(end_of_memory);
  flows_ = Flows(chip_.timing.line(), chip_.timing.sector);
  spare_.assign(static_cast<size_t>(chip_.cores) * chip_.cores_per_group(), {});
}

double MemorySystem::time_alone(int core, const PortTime& time) {
  Spare& spare = spare_[core];
  const double at_hand = std::min(spare.cycles + (time_.now() - spare.since).real(), time.latency);
  const double alone = std::max(time.through, time.in_flight - at_hand);
  spare.cycles = at_hand + alone - time.in_flight;
  return alone;
}

Demand MemorySystem::look_up(TileTransaction& tile) {
  const Timing& timing = chip_.timing;
  const GmRequest& request = tile.request;
  const bool store = is_store(request.port);
  const Access access = store ? Access::kWrite : Access::kRead;
  Demand demand;
  Transfer total;
  PortTime port;
  double requests = 0;
  double missed_rows = 0;
  for (const Runs& rows : request.rows) {
    const Transfer part = request.bypasses_l2 ? l2_.bypass(rows, access) : l2_.access(rows, access);
    total = {total.hits + part.hits, total.misses + part.misses, total.written_back + part.written_back};
    const PortTime own = port_time(timing, request.port, rows, part.hits, part.misses);
    port = {port.through + own.through, port.in_flight + own.in_flight, std::max(port.latency, own.latency)};
    requests += request_count(timing, rows);
    missed_rows += static_cast<double>(rows.count) * part.misses.real() / (part.hits + part.misses).real();
  }
  total.requests = std::llround(requests);
  const Bytes fetched = store ? Bytes() : total.misses;
  demand.alone =
      std::max((store ? port.through : time_alone(request.core, port)) / timing.speed[request.pipe], 1.0);
  demand.l2 = l2_cycles(timing, total.hits + total.misses, fetched);
  demand.hbm = hbm_cycles(timing, fetched, store ? 0 : missed_rows, total.written_back);
  total.l2_busy = demand.l2;
  total.hbm_busy = demand.hbm;
  tile.transfer = total;
  if (store || request.rows.empty()) return demand;

  const bool paired = on_vector_core(request.port) && timing.paired_vector_reads;
  // A pair counts as one reader to the others too.
  demand.for_each_reader = requests * timing.shared_line_cost / (paired ? chip_.vectors_per_core : 1);
  demand.reader = request.core + 1;
  demand.rows = request.rows.front();
  demand.fetches = fetched > Bytes(0);
  return demand;
}

void MemorySystem::accept(const Pending& pending) {
  if (free_tickets_.empty()) {
    free_tickets_.push_back(static_cast<int>(pending_.size()));
    pending_.emplace_back();
  }
  Demand demand = look_up(*pending.tile);
  demand.ticket = free_tickets_.back();
  free_tickets_.pop_back();
  pending_[demand.ticket] = pending;
  flows_.add(demand, time_.now());
  await_next_end();
}

// An event keeps the earliest of its notifications, so this may come with nothing to land.
void MemorySystem::land() {
  // At the end of time all land, and the chip refuses to go on.
  const Cycles now = time_.now() < time_.last() ? time_.now() : flows_.next_end();
  for (const Landed& landed : flows_.land(now)) {
    const Cycles latency = chip_.timing.hit_latency + (landed.fetched ? chip_.timing.miss_latency : Cycles());
    TileTransaction& tile = *pending_[landed.ticket].tile;
    tile.transfer.held_up = landed.held_up;
    if (!is_store(tile.request.port)) spare_[tile.request.core].since = now;
    respond(pending_[landed.ticket], tlm::TLM_OK_RESPONSE, time_.length_of(latency));
    free_tickets_.push_back(landed.ticket);
  }
  if (!flows_.empty()) await_next_end();
}

void MemorySystem::await_next_end() { due_.notify(time_.until(std::min(flows_.next_end(), time_.last()))); }

}  // namespace cubesim
