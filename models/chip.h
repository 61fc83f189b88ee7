// A chip, checked and in the units that the model uses. chip.proto describes each field.
#pragma once

#include "isa/program/instruction.h"

namespace cubesim {

struct ProductKind {
  std::vector<DType> inputs;
  DType sum;
  int64_t k_per_cycle;
  std::vector<DType> bias;
  bool plain, mx, sparse_a, sparse_b;
};

struct OutputKind {
  DType sum;
  std::vector<DType> plain, scaled;
};

struct Timing {
  Cycles scalar, flag, cross_flag, mmad_issue, mmad_latency, fb_latency, vector_issue, hit_latency,
      miss_latency, transfer_issue;
  // Bytes per cycle.
  double l0a_rate, l0b_rate, side_rate, fill_rate, fixpipe_rate, vector_rate;
  double hit_rate, miss_rate, store_rate, hbm_peak, l2_peak;
  double hbm_efficiency, l2_efficiency, mte1_efficiency, vector_port_share;
  // Cycles for each row, or for each request.
  double row_cost, vector_row_cost, miss_row_cost, unaligned_load_cost, unaligned_store_cost,
      shared_line_cost;
  Bytes aligned_pitch;
  bool paired_vector_reads;
  double launch_us, library_launch_us;
};

struct Chip {
  std::string name, about, calibration;
  int cores, vectors_per_core, queue_depth;
  double clock_mhz;
  PerSpace<Bytes> capacity;
  Bytes l2;
  bool l0a_nz, transposing_gm, scalar_flags, single_vector_flags, any_types;
  int64_t max_load_pitch, max_store_rows, hf32_k_per_cycle;
  int hf32_mantissa_bits;
  std::vector<ProductKind> products;  // the first that fits has the widest sums
  std::vector<OutputKind> outputs;
  Timing timing;

  const ProductKind* product(DType a, DType b, std::optional<DType> sum = std::nullopt) const;
  bool can_write(DType sum, DType out, bool scaled) const;
  Layout native_layout(Space space) const;
  double microseconds(Cycles cycles) const { return cycles.real() / clock_mhz; }
};

// The limits of instruction fields that every chip has.
inline constexpr int64_t kMaxMmadExtent = 4095;
inline constexpr int64_t kMaxLoadRows = 16384;
inline constexpr int64_t kFlagIds = 8;
inline constexpr int64_t kCrossFlagIds = 16;
// An mmad of fewer fractals needs a barrier before another adds to its result.
inline constexpr int64_t kSafeMmadFractals = 10;

}  // namespace cubesim
