#include "runtime/schedule/estimate.h"

#include <algorithm>
#include <cmath>

#include "models/port_cost.h"
#include "runtime/schedule/widening_cost.h"

namespace cubesim {
namespace {

constexpr double kStatementsPerStep = 16;
constexpr double kQueuePlacesPerStep = 4.5;
// The share of L2 that data can fill and still be there when it is next wanted.
constexpr double kUsableL2 = 0.7;
// The pieces of a split tail take turns at the same lines, and keep only this share of what their size would
// save.
constexpr double kTailSaving = 0.5;

// Pipes that are nearly equally loaded get in each other's way, so this is a little above the larger.
double soft_max(double a, double b) {
  const double ratio = std::min(a, b) / std::max({a, b, 1.0});
  return std::max(a, b) * (1 + 0.05 * ratio * ratio * ratio * ratio);
}

// One chunk of one operand, on its way into L1.
struct Load {
  double hit = 0, miss = 0;  // cycles
  double bytes = 0;          // whole sectors
};

class Estimator {
 public:
  Estimator(const Product& product, const Schedule& schedule, const Tiling& tiling,
            const Resources& resources)
      : product_(product),
        schedule_(schedule),
        t_(tiling),
        chip_(resources.chip),
        timing_(chip_.timing),
        cores_(resources.cores),
        active_(std::min<int64_t>(resources.cores, tiling.units)),
        waves_(ceil_div(tiling.units, resources.cores)),
        band_(std::min(schedule.swizzle, tiling.block_rows)),
        depth_(std::min(tiling.slice, product.k)) {
    // The rows and columns of core tiles that one wave covers.
    const double together = real(std::min(active_, t_.block_rows * t_.block_cols));
    wave_cols_ = std::clamp(together / real(band_), 1.0, real(t_.block_cols));
    wave_rows_ = together / wave_cols_;
  }

  double cycles() {
    cost_step();
    a_ = load(product_.a, t_.a, true, wave_cols_);
    b_ = load(product_.b, t_.b, false, wave_rows_);
    const double passes_per_unit = real(ceil_div(t_.core_m, t_.pass_m) * ceil_div(t_.core_n, t_.pass_n));
    const double passes = passes_per_unit * real(waves_);
    // Ragged edges make the average pass smaller than a full one.
    const double filled = real(product_.m) / real(round_up(product_.m, t_.pass_m)) * real(product_.n) /
                          real(round_up(product_.n, t_.pass_n));
    const double a_loads = load_share(t_.a, true, passes);
    const double b_loads = load_share(t_.b, false, passes);
    const double a_pass = a_.bytes * chunks(t_.a);
    const double b_pass = b_.bytes * chunks(t_.b);

    // The first pass of each core misses on whatever no neighbour fetches; the rest share the remaining
    // misses.
    const double first_hbm = real(active_) * (a_pass / wave_cols_ + b_pass / wave_rows_);
    double total = pass_cycles(1, 1, 1, 1, first_hbm, real(active_));
    const double later_passes = real(t_.units) * passes_per_unit - real(active_);
    if (later_passes > 0) {
      const auto [a_total, b_total] = hbm_bytes(a_pass, b_pass);
      const double a_later = std::max(a_total - real(active_) * a_pass / wave_cols_, 0.0) / later_passes;
      const double b_later = std::max(b_total - real(active_) * b_pass / wave_rows_, 0.0) / later_passes;
      const double busy_cores = later_passes / (passes - 1);
      // All the cores that share a tile wait for the one that fetches it.
      const double a_missing = std::min(a_later * wave_cols_ / (a_pass * a_loads), 1.0);
      const double b_missing = std::min(b_later * wave_rows_ / (b_pass * b_loads), 1.0);
      const double hbm =
          busy_cores * (a_later + b_later + written_back() * timing_.write_back_cost / later_passes);
      const auto over_b = [&](double a_misses) {
        return std::lerp(pass_cycles(a_loads, b_loads, a_misses, 0, hbm, busy_cores),
                         pass_cycles(a_loads, b_loads, a_misses, 1, hbm, busy_cores), b_missing);
      };
      const double later = std::lerp(over_b(0), over_b(1), a_missing);
      total +=
          (passes - 1 - passes_per_unit * saved_in_last_wave()) * later * (passes > 3 ? (1 + filled) / 2 : 1);
    }
    const double first_chunk = real(active_) * (a_.bytes / wave_cols_ + b_.bytes / wave_rows_) / hbm_rate();
    const double fill_and_drain =
        std::min(std::max(a_.miss + b_.miss, first_chunk), chunk_steps() * step_) + miss_latency() + move_;
    return total + fill_and_drain + std::max(store_, real(active_) * out_bytes() / l2_rate()) +
           timing_.hit_latency.real() + vector_tail() + launch();
  }

 private:
  // A piece of the tail multiplies in proportion to its area, but loads in proportion to its sides.
  double saved_in_last_wave() const {
    if (t_.tail.tiles == 0 || waves_ == 1) return 0;
    return kTailSaving * (1 - std::min(real(t_.tail.m + t_.tail.n) / real(t_.core_m + t_.core_n), 1.0));
  }

  double launch() const {
    const LaunchKind kind{.mixed = to_workspace() || product_.b.narrow,
                          .cores = static_cast<int>(std::min<int64_t>(cores_, t_.dealt()))};
    return chip_.cycles_in(timing_.launch_us_of(kind) - timing_.launch_us).real();
  }
  double hbm_rate() const { return timing_.hbm_peak * timing_.hbm_efficiency; }
  double l2_rate() const { return timing_.l2_peak * timing_.l2_efficiency; }
  double miss_latency() const { return (timing_.hit_latency + timing_.miss_latency).real(); }
  double chunks(const Feed& feed) const { return real(depth_) / real(std::min(feed.chunk, depth_)); }
  double chunk_steps() const {
    return real(ceil_div(std::min(t_.a.chunk, t_.b.chunk), t_.k0) * t_.tiles_per_pass());
  }
  bool to_workspace() const { return stores_to_workspace(product_, t_); }
  DType stored_type() const { return to_workspace() ? product_.sum : product_.out.type; }
  double out_bytes() const { return packed_size(stored_type(), t_.pass_m * t_.pass_n).real(); }

  void cost_step() {
    const DType type = product_.a.data.type;
    const int64_t speed = product_.sparse() ? chip_.costs.sparse_speedup : 1;
    const int64_t k_per_cycle = product_.hf32 != Hf32::kOff
                                    ? chip_.hf32_k_per_cycle
                                    : chip_.product(type, product_.b.data.type, product_.sum)->k_per_cycle;
    mmad_ =
        real(mmad_steps(t_.m0, t_.n0, t_.k0, line_elements(Space::kL0a, type) * speed, k_per_cycle * speed)) +
        chip_.costs.mmad_issue.real();
    if (chip_.is_small_mmad(round_up(t_.m0, kFractalLines), t_.n0)) mmad_ += chip_.costs.mmad_latency.real();
    move_ = chip_.move_cycles(Space::kL1, Space::kL0a, t_.a.l0.size) +
            chip_.move_cycles(Space::kL1, Space::kL0b, t_.b.l0.size);
    if (product_.mx())
      move_ += chip_.move_cycles(Space::kL1, Space::kScaleA, Bytes((t_.m0 + t_.n0) * t_.k0 / kMxBlock));
    const double round_trip = mmad_ + move_ + (chip_.costs.mmad_latency + timing_.flag * 2).real();
    step_ = std::max({mmad_, move_, round_trip / real(std::min(t_.a.l0.count, t_.b.l0.count)),
                      kStatementsPerStep * timing_.scalar.real()});

    const Bytes row = packed_size(stored_type(), t_.n0);
    const Runs rows =
        merged({0, row.count(),
                packed_size(stored_type(), to_workspace() ? product_.n : product_.out.pitch).count(), t_.m0});
    const double port = port_cycles(timing_, Port::kCubeStore, rows, sectors(rows), {});
    store_ =
        real(t_.tiles_per_pass()) *
        std::max({port,
                  chip_.fixpipe_cycles(Space::kGm, t_.m0 * round_up(t_.n0, kFractalLines), stored_type()),
                  chip_.costs.transfer_issue.real()});
  }

  static Runs merged(const Runs& rows) {
    return rows.length >= rows.stride ? Runs{0, rows.length * rows.count, 0, 1} : rows;
  }
  Bytes sectors(const Runs& rows) const {
    const bool straddles = rows.count > 1 && (rows.stride | rows.length) % timing_.sector.count() != 0 &&
                           timing_.sector.count() % rows.length + rows.stride % rows.length != 0;
    return Bytes((straddles ? rows.length + timing_.sector.count() - 16
                            : round_up(rows.length, timing_.sector.count())) *
                 rows.count);
  }

  Load load(const Factor& factor, const Feed& feed, bool left, double readers) const {
    const Matrix& data = factor.data;
    const int64_t depth = std::min(feed.chunk, depth_) / (factor.sparse() ? 2 : 1);
    const bool depth_inner = by_column(data.layout) != left;
    const int64_t inner = std::max<int64_t>(depth_inner ? depth : feed.width, 1);
    const int64_t outer = std::max<int64_t>(depth_inner ? feed.width : depth, 1);
    const Runs rows =
        merged(is_fractal(data.layout) ? Runs{0, outer * 32, data.pitch * 32,
                                              ceil_div(inner, line_elements(Space::kGm, data.type))}
                                       : Runs{0, packed_size(data.type, inner).count(),
                                              packed_size(data.type, data.pitch).count(), outer});
    const Bytes bytes = sectors(rows);
    double least = std::max(request_count(timing_, rows) * readers * timing_.shared_line_cost,
                            chip_.costs.transfer_issue.real());
    if (!data.is_in_reach(chip_))
      least = real(is_fractal(data.layout) ? rows.count : outer) * chip_.costs.transfer_issue.real();
    if (factor.narrow) {
      // Only the narrow bytes can miss, and the vector cores work beside the cube core's own loads.
      const double cycles = std::max(port_cycles(timing_, Port::kCubeLoad, rows, bytes, {}),
                                     widening_cycles(product_, t_, chip_));
      return {cycles, cycles, packed_size(factor.narrow->codes.type, inner * outer).real()};
    }
    const double side = factor.side ? real(feed.width) *
                                          (timing_.row_cost + timing_.sector.real() / timing_.hit_rate) *
                                          real(feed.chunk) / real(feed.side_span)
                                    : 0;
    return {std::max(port_cycles(timing_, Port::kCubeLoad, rows, bytes, {}), least) + side,
            std::max(port_cycles(timing_, Port::kCubeLoad, rows, {}, bytes), least) + side, bytes.real()};
  }

  // The share of a core's later passes that load this operand.
  double load_share(const Feed& feed, bool left, double passes) const {
    if (!feed.kept) return 1;
    const Matrix& data = left ? product_.a.data : product_.b.data;
    const bool one_matrix = std::ranges::all_of(data.batch, [](int64_t stride) { return stride == 0; });
    const bool same_next =
        one_matrix && (left ? t_.block_rows == 1 || (band_ == t_.block_rows && active_ % band_ == 0)
                            : t_.block_cols == 1 || (band_ == 1 && active_ % t_.block_cols == 0));
    const bool one_tile = left ? t_.core_m <= t_.m1 : t_.core_n <= t_.n1;
    if (same_next && one_tile) return 0.01 / passes;
    return 1 / real(left ? ceil_div(t_.core_n, t_.pass_n) : ceil_div(t_.core_m, t_.pass_m));
  }

  std::pair<double, double> hbm_bytes(double a_pass, double b_pass) const {
    const double usable = kUsableL2 * chip_.usable_l2().real();
    const double a_matrix = a_pass * real(product_.m) / real(t_.a.width);
    const double b_matrix = b_pass * real(product_.n) / real(t_.b.width);
    const double a_band = a_matrix * real(band_) / real(t_.block_rows);
    const double out_band = packed_size(stored_type(), band_ * t_.core_m * product_.n).real();
    const double a_reads = a_band + wave_cols_ * real(ceil_div(t_.core_n, t_.pass_n)) * b_pass <= usable
                               ? 1
                               : real(ceil_div(product_.n, t_.pass_n)) / wave_cols_;
    const double rows_together = std::max(wave_rows_, real(band_)) * real(ceil_div(t_.core_m, t_.pass_m));
    const double b_reads = a_band + b_matrix + out_band <= usable
                               ? 1
                               : std::max(real(ceil_div(product_.m, t_.pass_m)) / rows_together, 1.0);
    const double repeats = real(product_.batches() * t_.slices);
    return {a_matrix * a_reads * repeats, b_matrix * b_reads * repeats};
  }

  double written_back() const {
    return std::max(
        packed_size(stored_type(), product_.m * product_.n).real() * real(product_.batches() * t_.slices) -
            chip_.l2.real() / 2,
        0.0);
  }

  double pass_cycles(double a_loads, double b_loads, double a_missing, double b_missing, double hbm,
                     double cores) const {
    const double a_time = a_loads * chunks(t_.a) * std::lerp(a_.hit, a_.miss, a_missing);
    const double b_time = b_loads * chunks(t_.b) * std::lerp(b_.hit, b_.miss, b_missing);
    const double through_l2 =
        (cores * (a_loads * a_.bytes * chunks(t_.a) + b_loads * b_.bytes * chunks(t_.b) + out_bytes()) +
         hbm * timing_.l2_fill_cost) /
        l2_rate();
    const double loading = soft_max(a_time + b_time, std::max(hbm / hbm_rate(), through_l2));
    const double steps = real(t_.tiles_per_pass()) *
                         (real(depth_) / real(std::min(t_.k0, depth_)) + real(ceil_div(depth_, t_.k0))) / 2;
    const double multiplying = steps * step_;

    // A slot is loaded, waited for, and used up before it can be loaded again.
    const double turns = std::ceil(std::max(chunks(t_.a), chunks(t_.b)));
    const double latency =
        turns * (a_missing + b_missing > 0.05 ? miss_latency() : timing_.hit_latency.real());
    // The queues let the scalar unit see only so far, and a load cannot start before it is issued.
    const double look_ahead = std::min(real(chip_.queue_depth) / kQueuePlacesPerStep / chunk_steps(), 1.0);
    const double round_trip =
        std::max((loading + latency + multiplying) / real(std::min(t_.a.depth, t_.b.depth)),
                 look_ahead < 1 ? loading + latency + multiplying * (1 - look_ahead) : 0);
    double stalled = 0;
    if (t_.sums.count == 1)
      stalled = schedule_.unit_flag ? std::max(store_ - mmad_, 0.0) : store_ + timing_.hit_latency.real();
    const double vector =
        product_.needs_vector() && t_.slices == 1 ? vector_cycles(real(t_.pass_m * t_.pass_n), 1) : 0;
    return soft_max(std::max({multiplying + stalled, round_trip + stalled / 2, vector}),
                    std::max(loading, store_));
  }

  double vector_cycles(double elements, int64_t sources) const {
    const double bytes = elements * real(host_bytes(product_.sum)) / chip_.vectors_per_core;
    return bytes * real(sources + std::ssize(product_.steps)) /
           (timing_.hit_rate * timing_.vector_port_share);
  }

  double vector_tail() const {
    if (!to_workspace()) return 0;
    const double handover = (timing_.cross_flag + timing_.hit_latency * 2).real();
    if (t_.slices == 1) return handover + vector_cycles(real(t_.pass_m * t_.pass_n), 2);
    const double elements = real(product_.batches() * product_.m * product_.n) / real(active_);
    return handover + timing_.cross_flag.real() + real(t_.slices) * timing_.hit_latency.real() / 2 +
           vector_cycles(elements, t_.slices + 1);
  }

  const Product& product_;
  const Schedule& schedule_;
  const Tiling& t_;
  const Chip& chip_;
  const Timing& timing_;
  int64_t cores_, active_, waves_, band_, depth_;
  double wave_rows_ = 1, wave_cols_ = 1;
  double mmad_ = 0, move_ = 0, step_ = 0, store_ = 0;
  Load a_, b_;
};

}  // namespace

double estimate_cycles(const Product& product, const Schedule& schedule, const Tiling& tiling,
                       const Resources& resources) {
  return Estimator(product, schedule, tiling, resources).cycles();
}

}  // namespace cubesim
