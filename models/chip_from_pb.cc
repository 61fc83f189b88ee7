#include "models/chip_from_pb.h"

#include "models/chip_lines.h"

namespace cubesim {
namespace {

Timing timing_from_pb(const pb::Chip& in) {
  const double bytes_per_cycle_per_gbps = 1000 / in.clock_mhz();
  return {.scalar = Cycles(in.scalar_cycles()),
          .flag = Cycles(in.flag_cycles()),
          .cross_flag = Cycles(in.cross_flag_cycles()),
          .hit_latency = Cycles(in.hit_latency_cycles()),
          .miss_latency = whole_cycles(in.miss_latency_cycles()),
          .l0a_rate = in.l0a_bytes_per_cycle(),
          .l0b_rate = in.l0b_bytes_per_cycle(),
          .side_rate = in.side_bytes_per_cycle(),
          .fixpipe_rate = in.fixpipe_bytes_per_cycle(),
          .hit_rate = in.hit_bytes_per_cycle(),
          .miss_rate = in.miss_bytes_per_cycle(),
          .store_rate = in.store_bytes_per_cycle(),
          .hbm_peak = in.hbm_gbps() * bytes_per_cycle_per_gbps,
          .l2_peak = in.l2_gbps() * bytes_per_cycle_per_gbps,
          .hbm_efficiency = in.hbm_efficiency(),
          .l2_efficiency = in.l2_efficiency(),
          .l2_usable_share = in.l2_usable_share(),
          .vector_port_share = in.vector_port_share(),
          .write_back_cost = in.write_back_cost(),
          .l2_fill_cost = in.l2_fill_cost(),
          .hbm_row_bytes = in.hbm_row_bytes(),
          .bytes_in_flight = in.kib_in_flight() * kibibytes(1).real(),
          .requests_in_flight = in.requests_in_flight(),
          .row_cost = in.row_cycles(),
          .vector_row_cost = in.vector_row_cycles(),
          .miss_row_cost = in.miss_row_cycles(),
          .unaligned_load_cost = in.unaligned_load_cycles(),
          .unaligned_store_cost = in.unaligned_store_cycles(),
          .shared_line_cost = in.shared_line_cycles(),
          .sector = Bytes(in.l2_sector_bytes()),
          .request = Bytes(in.request_bytes()),
          .aligned_pitch = Bytes(in.aligned_pitch_bytes()),
          .aligned_store = Bytes(in.aligned_store_bytes()),
          .misalignment_halvings = in.misalignment_halvings(),
          .paired_vector_reads = in.paired_vector_reads(),
          .launch_us = in.launch_us(),
          .library_launch_us = in.library_launch_us(),
          .core_launch_us = in.core_launch_us(),
          .mixed_launch_us = in.mixed_launch_us(),
          .grouped_launch_us = in.grouped_launch_us(),
          .dispatch_us = in.dispatch_us(),
          .kernel_range = {in.kernel_time_low(), in.kernel_time_high()},
          .library_range = {in.library_time_low(), in.library_time_high()},
          .speed = {{{in.scalar_speed(), in.mte2_speed(), in.mte1_speed(), in.cube_speed(),
                      in.fixpipe_speed(), in.mte3_speed(), in.vector_speed()}}}};
}

InstructionTiming costs_from_pb(const pb::Chip& in) {
  return {.transfer_issue = Cycles(in.transfer_issue_cycles()),
          .mmad_issue = Cycles(in.mmad_issue_cycles()),
          .mmad_latency = Cycles(in.mmad_latency_cycles()),
          .fill_startup = Cycles(in.fill_startup_cycles()),
          .vector_issue = Cycles(in.vector_issue_cycles()),
          .fill_rate = in.fill_bytes_per_cycle(),
          .vector_rate = in.vector_bytes_per_cycle(),
          .sparse_speedup = in.sparse_speedup(),
          .least_fixpipe_element = Bytes(in.fixpipe_least_element_bytes()),
          .scalar_ub = Cycles(in.scalar_ub_cycles())};
}

PerSpace<Bytes> capacities_from_pb(const pb::Chip& in) {
  PerSpace<Bytes> capacity;
  capacity[Space::kGm] = mebibytes(in.memory_gib()) * 1024;
  capacity[Space::kL1] = kibibytes(in.l1_kib());
  capacity[Space::kL0a] = kibibytes(in.l0a_kib());
  capacity[Space::kL0b] = kibibytes(in.l0b_kib());
  capacity[Space::kL0c] = kibibytes(in.l0c_kib());
  capacity[Space::kBt] = kibibytes(in.bt_kib());
  capacity[Space::kFb] = kibibytes(in.fb_kib());
  capacity[Space::kScaleA] = kibibytes(in.scale_kib());
  capacity[Space::kScaleB] = kibibytes(in.scale_kib());
  capacity[Space::kIndex] = kibibytes(in.index_kib());
  capacity[Space::kUb] = kibibytes(in.ub_kib());
  return capacity;
}

CoreSpec core_from_pb(const pb::Chip& in) {
  CoreSpec core{.name = in.name(),
                .capacity = capacities_from_pb(in),
                .l0a_nz = in.l0a_nz(),
                .transposing_gm = in.transposing_gm(),
                .scalar_flags = in.scalar_flags(),
                .single_vector_flags = in.single_vector_flags(),
                .any_types = in.any_types(),
                .one_row_is_flat = in.one_row_is_flat(),
                .quant_shift = in.quant_shift(),
                .fixed_mx_scales = in.fixed_mx_scales(),
                .only_nz_to_l1 = in.only_nz_to_l1(),
                .max_load_gap = Bytes(in.max_load_gap_bytes()),
                .fill_block = Bytes(in.fill_block_bytes()),
                .max_ub_load_rows = in.max_ub_load_rows(),
                .max_mmad_extent = in.max_mmad_extent(),
                .max_load_rows = in.max_load_rows(),
                .max_load_pitch = in.max_load_pitch(),
                .max_store_rows = in.max_store_rows(),
                .max_nz_store_rows = in.max_nz_store_rows(),
                .safe_mmad_fractals = in.safe_mmad_fractals(),
                .buffer_tokens = in.buffer_tokens(),
                .ordered_vector_pipe = in.ordered_vector_pipe(),
                .chained_vector_result = Bytes(in.chained_vector_bytes()),
                .vector_pipe_scatters = in.vector_pipe_scatters(),
                .hf32_k_per_cycle = in.hf32_k_per_cycle(),
                .hf32_mantissa_bits = in.hf32_mantissa_bits(),
                .costs = costs_from_pb(in)};
  for_each_kind_of_line(in, [&](const char* /*kind*/, const auto& lines) {
    for (const auto& line : lines) add_line(line, in, core);
  });
  if (core.any_types) core.products = every_product();
  return core;
}

}  // namespace

Chip chip_from_pb(const pb::Chip& fields) {
  Chip chip{core_from_pb(fields)};
  chip.about = fields.about();
  chip.calibration = fields.calibration();
  chip.cores = fields.cores();
  chip.vectors_per_core = fields.vectors_per_core();
  chip.queue_depth = fields.queue_depth();
  chip.cross_flag_count = fields.cross_flag_count();
  chip.clock_mhz = fields.clock_mhz();
  chip.l2 = Bytes(static_cast<int64_t>(fields.l2_mib() * mebibytes(1).real()));
  chip.timing = timing_from_pb(fields);
  return chip;
}

}  // namespace cubesim
