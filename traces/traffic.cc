#include "traces/traffic.h"

namespace cubesim {
namespace {

std::string path_key(Space from, Space to) { return name_of(from) + "_to_" + name_of(to); }

double ratio(Bytes part, Bytes whole) { return whole > Bytes(0) ? part.real() / whole.real() : 0; }

}  // namespace

Traffic::Traffic(const Chip& chip, const Launch& launch)
    : chip_(chip),
      launch_(launch),
      cores_(static_cast<size_t>(launch.groups_on(chip)) * chip.cores_per_group()),
      tensors_(launch.buffers.size()) {}

void Traffic::count_gm_read(const Executed& event, CoreCounts& core) {
  const Tile& from = event.op.a();
  const Tile& to = event.op.out();
  const Transfer& transfer = event.transfer;
  core.sectors.read += transfer.hits + transfer.misses;
  core.sectors.read_hit += transfer.hits;
  core.sectors.fetched += transfer.misses;
  short_rows_ += transfer.hits + transfer.misses - from.size();
  TensorCounts& tensor = tensors_[from.argument];
  tensor.gm_read += from.size();
  tensor.hbm_read += transfer.misses;
  tensor.requests += transfer.requests;
  if (to.space != Space::kL1) return;
  const Placed placed{Bytes(to.address), Bytes(to.address) + to.box_size(), from.argument};
  std::erase_if(core.in_l1,
                [&](const Placed& old) { return old.begin < placed.end && placed.begin < old.end; });
  core.in_l1.push_back(placed);
}

void Traffic::count_gm_write(const Executed& event, CoreCounts& core) {
  const Tile& to = event.op.out();
  const Transfer& transfer = event.transfer;
  core.sectors.written += transfer.hits + transfer.misses;
  core.sectors.written_hit += transfer.hits;
  short_rows_ += transfer.hits + transfer.misses - to.size();
  tensors_[to.argument].written += to.size();
}

void Traffic::count_l1_read(const Op& op, CoreCounts& core) {
  const Bytes moved = op.touched(Role::kA).size();
  padding_ += moved - op.a().size();
  const Bytes address(op.a().address);
  const auto source = std::find_if(core.in_l1.rbegin(), core.in_l1.rend(), [&](const Placed& placed) {
    return placed.begin <= address && address < placed.end;
  });
  if (source == core.in_l1.rend()) return;
  tensors_[source->argument].l1_read += moved;
  tensors_[source->argument].feeds = op.out().space;
}

void Traffic::count_product(const Op& op, CoreCounts& core) {
  const Tile& sums = op.out();
  for (const Tile* factor : {&op.a(), &op.b()}) core.to_cube[factor->space] += factor->size();
  core.from_cube[sums.space] += sums.size();
  if (op.accumulates()) core.to_cube[sums.space] += sums.size();
  const int64_t multiply_adds = sums.rows * sums.cols * op.def->depth(op);
  flops_ += 2 * multiply_adds;
  cycles_at_peak_ +=
      static_cast<double>(multiply_adds) / static_cast<double>(op.def->peak_multiply_adds(op, chip_));
}

// For the scalar unit and the vector unit.
void Traffic::count_unit(const Op& op, CoreCounts& core) {
  int64_t elements = 0;
  for (const auto& [role, use] : op.operands) {
    const Tile& tile = use.tile;
    if (tile.empty() || use.access == Access::kScratch) continue;
    const bool scalar = op.pipe == Pipe::kScalar;
    if (use.access != Access::kWrite) (scalar ? core.to_scalar[tile.space] : core.to_vector) += tile.size();
    if (use.writes()) (scalar ? core.from_scalar[tile.space] : core.from_vector) += tile.size();
    if (!scalar) elements = std::max(elements, tile.rows * tile.cols);
  }
  vector_elements_ += elements;
}

void Traffic::on(const Executed& event) {
  const Op& op = event.op;
  if (!op.def->touches_bytes()) return;
  const Space from = op.a().space;
  const Tile& out = op.out();
  CoreCounts& core = cores_[event.core.index];
  core.sectors.written_back += event.transfer.written_back;
  if (op.def->routed) {
    // A route is measured where the bytes leave, unless it converts them on the way or picks them from a
    // table.
    const bool by_result = from == Space::kL0c || (from == Space::kGm && op.def->reached != nullptr);
    core.copied[from][out.space] += by_result ? out.size() : op.touched(Role::kA).size();
  }
  if (op.pipe == Pipe::kScalar || op.pipe == Pipe::kVector) count_unit(op, core);
  if (from == Space::kGm) count_gm_read(event, core);
  if (from == Space::kL1) count_l1_read(op, core);
  if (op.def->flow == Flow::kProduct) count_product(op, core);
  if (out.space == Space::kGm) {
    count_gm_write(event, core);
  } else if (out) {
    peaks_[out.space] = std::max(peaks_[out.space], Bytes(out.address) + out.box_size());
  }
}

double Traffic::peak_flops_per_cycle() const {
  return flops_ == 0 ? 0 : static_cast<double>(flops_) / cycles_at_peak_ * chip_.cores;
}

std::map<std::string, Bytes> Traffic::by_key(const CoreCounts& core) const {
  std::map<std::string, Bytes> counts = {{"l0a_to_cube", core.to_cube[Space::kL0a]},
                                         {"l0b_to_cube", core.to_cube[Space::kL0b]},
                                         {"l0c_to_cube", core.to_cube[Space::kL0c]},
                                         {"cube_to_l0c", core.from_cube[Space::kL0c]},
                                         {"ub_to_vector", core.to_vector},
                                         {"vector_to_ub", core.from_vector},
                                         {"ub_to_scalar", core.to_scalar[Space::kUb]},
                                         {"scalar_to_ub", core.from_scalar[Space::kUb]},
                                         {"scalar_to_gm", core.from_scalar[Space::kGm]},
                                         {"gm_to_scalar", core.to_scalar[Space::kGm]},
                                         {"l2_read", core.sectors.read},
                                         {"l2_read_hit", core.sectors.read_hit},
                                         {"l2_write", core.sectors.written},
                                         {"l2_write_hit", core.sectors.written_hit},
                                         {"hbm_read", core.sectors.fetched},
                                         {"hbm_write", core.sectors.written_back}};
  for (size_t from = 0; from < kSpaces; ++from) {
    for (size_t to = 0; to < kSpaces; ++to) {
      if (from != to && chip_.routes[from][to])
        counts[path_key(Space(from), Space(to))] = core.copied[from][to];
    }
  }
  return counts;
}

void Traffic::add_paths(Report& report) const {
  const Timing& timing = chip_.timing;
  const double cores = report.cores_used();
  const double vector_cores =
      report.has_vector_cores_used() ? report.vector_cores_used() : cores * chip_.vectors_per_core;
  const double vectors = vector_cores * timing.vector_port_share;
  const double gbps_per_rate = chip_.clock_mhz / 1000;
  const auto add = [&](const std::string& name, const std::vector<std::string>& keys, double peak_rate) {
    int64_t bytes = 0;
    for (const std::string& key : keys) bytes += count_in(report.traffic(), key);
    pb::PathReport& path = *report.add_paths();
    path.set_name(name);
    path.set_bytes(bytes);
    path.set_gbps(static_cast<double>(bytes) / std::max<double>(static_cast<double>(report.cycles()), 1) *
                  gbps_per_rate);
    path.set_peak_gbps(peak_rate * gbps_per_rate);
  };
  const auto add_route = [&](Space from, Space to, double peak_rate) {
    add(path_key(from, to), {path_key(from, to)}, peak_rate);
  };
  using enum Space;
  add("hbm", {"hbm_read", "hbm_write"}, timing.hbm_peak);
  add("l2", {"l2_read", "l2_write"}, timing.l2_peak * std::max(timing.l2_efficiency, 1.0));
  add_route(kGm, kL1, cores * timing.hit_rate);
  add_route(kL1, kL0a, cores * timing.l0a_rate);
  add_route(kL1, kL0b, cores * timing.l0b_rate);
  add_route(kL1, kScaleA, cores * timing.side_rate);
  add_route(kL1, kScaleB, cores * timing.side_rate);
  add_route(kL1, kIndex, cores * timing.l0b_rate);
  add_route(kL1, kBt, cores * timing.side_rate);
  add_route(kL1, kFb, cores * timing.side_rate);
  add_route(kL0c, kL1, cores * timing.fixpipe_rate);
  add_route(kL0c, kGm, cores * std::min(timing.store_rate, timing.fixpipe_rate));
  add_route(kGm, kUb, vectors * timing.hit_rate);
  add_route(kUb, kGm, vectors * timing.store_rate);
  // Any further route of the chip's file.
  for (size_t from = 0; from < kSpaces; ++from) {
    for (size_t to = 0; to < kSpaces; ++to) {
      const std::optional<Route>& route = chip_.routes[from][to];
      const auto [source, target] = std::pair(Space(from), Space(to));
      if (!route || std::ranges::count(report.paths(), path_key(source, target), &pb::PathReport::name) > 0)
        continue;
      const double port_rate = source == kGm ? timing.hit_rate : timing.store_rate;
      const double rate = source == kGm || target == kGm ? port_rate : route->bytes_per_cycle;
      add_route(source, target, (source == kUb || target == kUb ? vector_cores : cores) * rate);
    }
  }
}

void Traffic::add_tensors(Report& report) const {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const TensorCounts& counts = tensors_[i];
    const Bytes size = launch_.buffers[i].size;
    pb::TensorReport& tensor = *report.add_tensors();
    tensor.set_name(launch_.buffers[i].name);
    tensor.set_size(size.count());
    tensor.set_hbm_read(counts.hbm_read.count());
    tensor.set_gm_read(counts.gm_read.count());
    tensor.set_l1_read(counts.l1_read.count());
    tensor.set_written(counts.written.count());
    tensor.set_hbm_reads(ratio(counts.hbm_read, size));
    tensor.set_gm_reads(ratio(counts.gm_read, size));
    tensor.set_l1_reads(ratio(counts.l1_read, size));
    tensor.set_bytes_per_request(ratio(counts.gm_read, Bytes(counts.requests)));
    if (counts.feeds != Space::kNone) tensor.set_feeds(name_of(counts.feeds));
  }
}

void Traffic::add_to(Report& report) const {
  auto& totals = *report.mutable_traffic();
  for (const auto& [key, zero] : by_key({})) totals[key] = 0;
  for (pb::CoreReport& core : *report.mutable_per_core()) {
    const int index = core.core() * chip_.cores_per_group() + (core.has_vector() ? 1 + core.vector() : 0);
    for (const auto& [key, bytes] : by_key(cores_[index])) {
      if (bytes == Bytes(0)) continue;
      (*core.mutable_traffic())[key] = bytes.count();
      totals[key] += bytes.count();
    }
  }
  if (report.has_vector_cores_used()) report.set_vector_elements(vector_elements_);
  report.set_l2_hit_rate(ratio(Bytes(totals["l2_read_hit"]), Bytes(totals["l2_read"])));
  (*report.mutable_waste())["padding"] = padding_.count();
  (*report.mutable_waste())["short_rows"] = short_rows_.count();
  for (const Space space : kLocalSpaces) {
    if (peaks_[space] == Bytes(0)) continue;
    pb::BufferReport& buffer = (*report.mutable_buffers())[name_of(space)];
    buffer.set_peak(std::min(peaks_[space], chip_.capacity[space]).count());
    buffer.set_capacity(chip_.capacity[space].count());
  }
  add_paths(report);
  add_tensors(report);
}

}  // namespace cubesim
