// A chip, checked and in the units that the model uses. chip.proto describes each field.
#pragma once

#include <string>

#include "isa/op/core_spec.h"
#include "isa/op/pipe.h"

namespace cubesim {

struct LaunchKind {
  bool library = false;  // called through the vendor's library
  bool mixed = false;    // on both cube and vector cores
  bool grouped = false;
  int cores = 1;
};

// Measured over predicted time, for four runs in five.
struct TimeRange {
  double low, high;
};

// The scalar unit, the flags, the memory system and the launch. An instruction's own time is in CoreSpec.
struct Timing {
  Cycles scalar, flag, cross_flag, hit_latency, miss_latency;
  // Bytes per cycle. The first four are peaks, against which reports measure the routes.
  double l0a_rate, l0b_rate, side_rate, fixpipe_rate;
  double hit_rate, miss_rate, store_rate, hbm_peak, l2_peak;
  double hbm_efficiency, l2_efficiency, l2_usable_share, vector_port_share, write_back_cost, l2_fill_cost;
  // Not whole numbers, so that a fit can move them smoothly.
  double hbm_row_bytes, bytes_in_flight, requests_in_flight;
  // Cycles for each row, or for each request.
  double row_cost, vector_row_cost, miss_row_cost, unaligned_load_cost, unaligned_store_cost,
      shared_line_cost;
  Bytes sector, request, aligned_pitch, aligned_store;
  int misalignment_halvings;
  bool paired_vector_reads;
  double launch_us, library_launch_us, core_launch_us, mixed_launch_us, grouped_launch_us, dispatch_us;
  TimeRange kernel_range, library_range;
  PerPipe<double> speed;

  static constexpr int64_t kSectorsPerLine = 4;
  Bytes line() const { return sector * kSectorsPerLine; }
  double launch_us_of(const LaunchKind& kind) const {
    return (kind.library ? library_launch_us : launch_us) + core_launch_us * kind.cores +
           (kind.mixed ? mixed_launch_us : 0) + (kind.grouped ? grouped_launch_us : 0);
  }
};

struct Chip : CoreSpec {
  std::string about, calibration;
  int cores = 0, vectors_per_core = 0, queue_depth = 0, cross_flag_count = 0;
  double clock_mhz = 0;
  Bytes l2;
  Timing timing{};

  Bytes usable_l2() const { return Bytes(static_cast<int64_t>(l2.real() * timing.l2_usable_share)); }
  double microseconds(Cycles cycles) const { return cycles.real() / clock_mhz; }
  Cycles cycles_in(double microseconds) const { return whole_cycles(microseconds * clock_mhz); }
  int cores_per_group() const { return 1 + vectors_per_core; }
};

}  // namespace cubesim
