#include "traces/traffic.h"

#include "models/cost.h"

namespace cubesim {
namespace {

// In the order of Traffic::Counter.
constexpr std::array<const char*, Traffic::kCounters> kCounterNames = {
    "gm_to_l1",      "l1_to_l0a",   "l1_to_l0b",    "l1_to_bt",    "l1_to_fb",     "l1_to_scale_a",
    "l1_to_scale_b", "l1_to_index", "l0a_to_cube",  "l0b_to_cube", "cube_to_l0c",  "l0c_to_cube",
    "l0c_to_l1",     "l0c_to_gm",   "gm_to_ub",     "ub_to_gm",    "gm_to_scalar", "l2_read",
    "l2_read_hit",   "l2_write",    "l2_write_hit", "hbm_read",    "hbm_write"};

Traffic::Counter move_counter(Space to) {
  switch (to) {
    case Space::kL0a: return Traffic::kL1ToL0a;
    case Space::kL0b: return Traffic::kL1ToL0b;
    case Space::kBt: return Traffic::kL1ToBt;
    case Space::kFb: return Traffic::kL1ToFb;
    case Space::kScaleA: return Traffic::kL1ToScaleA;
    case Space::kScaleB: return Traffic::kL1ToScaleB;
    default: return Traffic::kL1ToIndex;
  }
}

double ratio(Bytes part, Bytes whole) { return whole > Bytes(0) ? part.real() / whole.real() : 0; }

}  // namespace

Traffic::Traffic(const Chip& chip, const Launch& launch)
    : chip_(chip),
      launch_(launch),
      cores_(static_cast<size_t>(launch.groups_on(chip)) * (1 + chip.vectors_per_core)),
      tensors_(launch.arguments.size()) {}

void Traffic::count_load(const Executed& event, CoreCounts& core) {
  const Tile& from = event.op.a();
  const Tile& to = event.op.out();
  const Transfer& transfer = event.transfer;
  core.bytes[to.space == Space::kL1 ? kGmToL1 : to ? kGmToUb : kGmToScalar] += from.size();
  core.bytes[kL2Read] += transfer.hits + transfer.misses;
  core.bytes[kL2ReadHit] += transfer.hits;
  core.bytes[kHbmRead] += transfer.misses;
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

void Traffic::count_move(const Op& op, CoreCounts& core) {
  const Bytes moved = op.touched(Role::kA).size();
  core.bytes[move_counter(op.out().space)] += moved;
  padding_ += moved - op.a().size();
  const Bytes address(op.a().address);
  const auto source = std::find_if(core.in_l1.rbegin(), core.in_l1.rend(), [&](const Placed& placed) {
    return placed.begin <= address && address < placed.end;
  });
  if (source == core.in_l1.rend()) return;
  tensors_[source->argument].l1_read += moved;
  tensors_[source->argument].feeds = op.out().space;
}

void Traffic::count_mmad(const Op& op, CoreCounts& core) {
  core.bytes[kL0aToCube] += op.a().size();
  core.bytes[kL0bToCube] += op.b().size();
  core.bytes[kCubeToL0c] += op.out().size();
  if (op.accumulates()) core.bytes[kL0cToCube] += op.out().size();
  flops_ += 2 * op.out().rows * op.out().cols * op.depth();
  if (!first_mmad_) first_mmad_ = op;
}

void Traffic::on(const Executed& event) {
  const Op& op = event.op;
  const Tile& out = op.out();
  CoreCounts& core = cores_[event.core.index];
  core.bytes[kHbmWrite] += event.transfer.written_back;
  if (op.a().space == Space::kGm) count_load(event, core);
  if (op.opcode == Opcode::kMove) count_move(op, core);
  if (op.opcode == Opcode::kMmad) count_mmad(op, core);
  if (op.opcode == Opcode::kFixpipe && out.space == Space::kL1) core.bytes[kL0cToL1] += out.size();
  if (out.space == Space::kGm) {
    core.bytes[op.opcode == Opcode::kFixpipe ? kL0cToGm : kUbToGm] += out.size();
    core.bytes[kL2Write] += event.transfer.hits + event.transfer.misses;
    core.bytes[kL2WriteHit] += event.transfer.hits;
    short_rows_ += event.transfer.hits + event.transfer.misses - out.size();
    tensors_[out.argument].written += out.size();
  } else if (out) {
    peaks_[out.space] = std::max(peaks_[out.space], Bytes(out.address) + out.box_size());
  }
}

double Traffic::peak_flops_per_cycle() const {
  if (!first_mmad_) return 0;
  return 2.0 * kFractalLines * kFractalLines *
         static_cast<double>(k_per_cycle(chip_, *first_mmad_) * chip_.cores);
}

void Traffic::add_paths(Report& report) const {
  const Timing& timing = chip_.timing;
  const double cores = report.cores_used();
  const double vectors = cores * chip_.vectors_per_core * timing.vector_port_share;
  const double gbps_per_rate = chip_.clock_mhz / 1000;
  const auto add = [&](const std::string& name, std::initializer_list<Counter> counters, double peak_rate) {
    int64_t bytes = 0;
    for (const Counter counter : counters) bytes += report.traffic().at(kCounterNames[counter]);
    pb::PathReport& path = *report.add_paths();
    path.set_name(name);
    path.set_bytes(bytes);
    path.set_gbps(static_cast<double>(bytes) / std::max<double>(static_cast<double>(report.cycles()), 1) *
                  gbps_per_rate);
    path.set_peak_gbps(peak_rate * gbps_per_rate);
  };
  add("hbm", {kHbmRead, kHbmWrite}, timing.hbm_peak);
  add("l2", {kL2Read, kL2Write}, timing.l2_peak * std::max(timing.l2_efficiency, 1.0));
  for (const auto& [counter, rate] : {std::pair(kGmToL1, cores * timing.hit_rate),
                                      {kL1ToL0a, cores * timing.l0a_rate},
                                      {kL1ToL0b, cores * timing.l0b_rate},
                                      {kL1ToScaleA, cores * timing.side_rate},
                                      {kL1ToScaleB, cores * timing.side_rate},
                                      {kL1ToIndex, cores * timing.l0b_rate},
                                      {kL1ToBt, cores * timing.side_rate},
                                      {kL1ToFb, cores * timing.side_rate},
                                      {kL0cToL1, cores * timing.fixpipe_rate},
                                      {kL0cToGm, cores * std::min(timing.store_rate, timing.fixpipe_rate)},
                                      {kGmToUb, vectors * timing.hit_rate},
                                      {kUbToGm, vectors * timing.store_rate}}) {
    add(kCounterNames[counter], {counter}, rate);
  }
}

void Traffic::add_tensors(Report& report) const {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (launch_.program->arguments[i].is_scalar) continue;
    const TensorCounts& counts = tensors_[i];
    const Bytes size = launch_.arguments[i].size;
    pb::TensorReport& tensor = *report.add_tensors();
    tensor.set_name(launch_.program->arguments[i].name);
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
  for (const char* name : kCounterNames) totals[name] = 0;
  for (pb::CoreReport& core : *report.mutable_per_core()) {
    const CoreCounts& counts =
        cores_[core.core() * (1 + chip_.vectors_per_core) + (core.has_vector() ? 1 + core.vector() : 0)];
    for (size_t i = 0; i < kCounters; ++i) {
      if (counts.bytes[i] == Bytes(0)) continue;
      (*core.mutable_traffic())[kCounterNames[i]] = counts.bytes[i].count();
      totals[kCounterNames[i]] += counts.bytes[i].count();
    }
  }
  report.set_l2_hit_rate(ratio(Bytes(totals["l2_read_hit"]), Bytes(totals["l2_read"])));
  (*report.mutable_waste())["padding"] = padding_.count();
  (*report.mutable_waste())["short_rows"] = short_rows_.count();
  for (size_t space = 1; space < kSpaces; ++space) {
    if (peaks_[space] == Bytes(0)) continue;
    pb::BufferReport& buffer = (*report.mutable_buffers())[kSpaceNames[space]];
    buffer.set_peak(std::min(peaks_[space], chip_.capacity[space]).count());
    buffer.set_capacity(chip_.capacity[space].count());
  }
  add_paths(report);
  add_tensors(report);
}

}  // namespace cubesim
