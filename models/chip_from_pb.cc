#include "models/chip_from_pb.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/numbers/convert.h"

namespace cubesim {
namespace {

using enum DType;

std::vector<DType> type_list(const std::string& names) {
  std::vector<DType> types;
  for (const std::string& name : split(names, " ,")) {
    if (!name.empty()) types.push_back(parse_dtype(name));
  }
  return types;
}

bool can_sum(DType input, DType sum) {
  if (is_complex(input) || input == kE8m0) return false;
  if (sum == kS32) return input == kS4 || input == kS8 || input == kS32;
  return !is_integer(input) &&
         (sum == kF64 || (sum == kF32 && fits_f32(input)) || (sum == kF16 && bits_of(input) <= 16));
}

// Narrower types come first, so that a pairing runs at the rate of its wider member.
std::vector<ProductKind> every_product() {
  const std::vector<DType> fp4 = {kE2m1, kE1m2};
  const std::vector<DType> small = {kE2m1, kE1m2, kE2m3, kE3m2, kE4m3, kE5m2, kE4m3Fnuz, kE5m2Fnuz, kHif8};
  const std::vector<DType> floats = {kF64, kF32, kF16, kBf16};
  std::vector<ProductKind> kinds;
  const auto add = [&](const std::vector<DType>& inputs, DType sum, int64_t k_per_cycle) {
    const bool mx = sum == kF32 && is_small_float(inputs[0]);
    kinds.push_back(
        {inputs, sum, k_per_cycle, sum == kS32 ? std::vector{kS32} : floats, true, mx, true, true});
  };
  for (const DType sum : {kF32, kF16}) {
    add(fp4, sum, 64);
    add(small, sum, 32);
    add({kF16}, sum, 16);
    add({kBf16}, sum, 16);
  }
  add({kF32}, kF32, 4);
  add({kF64}, kF64, 2);
  add({kF32}, kF64, 2);
  add({kS4}, kS32, 64);
  add({kS8}, kS32, 32);
  add({kS32}, kS32, 4);
  return kinds;
}

Timing timing_from_pb(const pb::Chip& in) {
  const double bytes_per_cycle_per_gbps = 1000 / in.clock_mhz();
  return {.scalar = Cycles(in.scalar_cycles()),
          .flag = Cycles(in.flag_cycles()),
          .cross_flag = Cycles(in.cross_flag_cycles()),
          .mmad_issue = Cycles(in.mmad_issue_cycles()),
          .mmad_latency = Cycles(in.mmad_latency_cycles()),
          .fb_latency = Cycles(in.fb_latency_cycles()),
          .vector_issue = Cycles(in.vector_issue_cycles()),
          .hit_latency = Cycles(in.hit_latency_cycles()),
          .miss_latency = whole_cycles(in.miss_latency_cycles()),
          .transfer_issue = Cycles(in.transfer_issue_cycles()),
          .l0a_rate = in.l0a_bytes_per_cycle(),
          .l0b_rate = in.l0b_bytes_per_cycle(),
          .side_rate = in.side_bytes_per_cycle(),
          .fill_rate = in.fill_bytes_per_cycle(),
          .fixpipe_rate = in.fixpipe_bytes_per_cycle(),
          .vector_rate = in.vector_bytes_per_cycle(),
          .hit_rate = in.hit_bytes_per_cycle(),
          .miss_rate = in.miss_bytes_per_cycle(),
          .store_rate = in.store_bytes_per_cycle(),
          .hbm_peak = in.hbm_gbps() * bytes_per_cycle_per_gbps,
          .l2_peak = in.l2_gbps() * bytes_per_cycle_per_gbps,
          .hbm_efficiency = in.hbm_efficiency(),
          .l2_efficiency = in.l2_efficiency(),
          .mte1_efficiency = in.mte1_efficiency(),
          .vector_port_share = in.vector_port_share(),
          .row_cost = in.row_cycles(),
          .vector_row_cost = in.vector_row_cycles(),
          .miss_row_cost = in.miss_row_cycles(),
          .unaligned_load_cost = in.unaligned_load_cycles(),
          .unaligned_store_cost = in.unaligned_store_cycles(),
          .shared_line_cost = in.shared_line_cycles(),
          .aligned_pitch = Bytes(in.aligned_pitch_bytes()),
          .paired_vector_reads = in.paired_vector_reads(),
          .launch_us = in.launch_us(),
          .library_launch_us = in.library_launch_us()};
}

}  // namespace

ProductKind product_from_pb(const pb::Product& product) {
  ProductKind kind{type_list(product.inputs()),
                   parse_dtype(product.sum()),
                   product.k_per_cycle(),
                   type_list(product.bias()),
                   product.plain(),
                   product.mx(),
                   false,
                   product.sparse_b()};
  if (kind.inputs.empty() || kind.k_per_cycle < 1)
    fail("a product needs `inputs` and a `k_per_cycle` of 1 or more");
  for (const DType input : kind.inputs) {
    if (!can_sum(input, kind.sum))
      fail("the cube cannot sum {} products in {}; choose another `sum`", name_of(input), name_of(kind.sum));
    if (kind.mx && (kind.sum != kF32 || !is_small_float(input)))
      fail("an MX product takes small floats and sums in f32");
  }
  return kind;
}

OutputKind output_from_pb(const pb::Output& output) {
  return {parse_dtype(output.sum()), type_list(output.plain()), type_list(output.scaled())};
}

Chip chip_from_pb(const pb::Chip& fields) {
  Chip chip{.name = fields.name(),
            .about = fields.about(),
            .calibration = fields.calibration(),
            .cores = fields.cores(),
            .vectors_per_core = fields.vectors_per_core(),
            .queue_depth = fields.queue_depth(),
            .clock_mhz = fields.clock_mhz(),
            .capacity = {{mebibytes(fields.memory_gib()) * 1024, kibibytes(fields.l1_kib()),
                          kibibytes(fields.l0a_kib()), kibibytes(fields.l0b_kib()),
                          kibibytes(fields.l0c_kib()), kibibytes(fields.bt_kib()), kibibytes(fields.fb_kib()),
                          kibibytes(fields.scale_kib()), kibibytes(fields.scale_kib()),
                          kibibytes(fields.index_kib()), kibibytes(fields.ub_kib())}},
            .l2 = Bytes(static_cast<int64_t>(fields.l2_mib() * mebibytes(1).real())),
            .l0a_nz = fields.l0a_nz(),
            .transposing_gm = fields.transposing_gm(),
            .scalar_flags = fields.scalar_flags(),
            .single_vector_flags = fields.single_vector_flags(),
            .any_types = fields.any_types(),
            .max_load_pitch = fields.max_load_pitch(),
            .max_store_rows = fields.max_store_rows(),
            .hf32_k_per_cycle = fields.hf32_k_per_cycle(),
            .hf32_mantissa_bits = fields.hf32_mantissa_bits(),
            .timing = timing_from_pb(fields)};
  std::ranges::transform(fields.product(), std::back_inserter(chip.products), product_from_pb);
  std::ranges::transform(fields.output(), std::back_inserter(chip.outputs), output_from_pb);
  if (chip.any_types) chip.products = every_product();
  return chip;
}

}  // namespace cubesim
