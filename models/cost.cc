#include "models/cost.h"

#include <algorithm>
#include <bit>

#include "isa/numbers/activation.h"

namespace cubesim {
namespace {

constexpr int64_t kStoreAlignment = 32;

// 0 when no row straddles a boundary needlessly, rising to 1 at a pitch 32 times finer. CATLASS's table of
// load rates falls by about as much with each halving of the pitch's alignment.
double misalignment(const Runs& rows, int64_t boundary) {
  if (rows.count == 1) return 0;
  const int wanted = std::countr_zero(std::bit_ceil<uint64_t>(std::min(rows.length, boundary)));
  const int64_t offset = rows.start % kStoreAlignment;
  return std::clamp((wanted - std::countr_zero<uint64_t>(rows.stride | offset)) / 5.0, 0.0, 1.0);
}

int64_t sparse_speed(const Op& op) {
  return op.is_sparse(Role::kSideA) || op.is_sparse(Role::kSideB) ? 2 : 1;
}

Cycles mmad_occupancy(const Chip& chip, const Op& op) {
  const int64_t line =
      std::min(line_elements(Space::kL0a, op.a().type), line_elements(Space::kL0b, op.b().type));
  return Cycles(mmad_steps(op.out().rows, op.out().cols, op.depth(), line * sparse_speed(op),
                           k_per_cycle(chip, op))) +
         chip.timing.mmad_issue;
}

// Assumed: a cast is a pass of its own, and a transcendental function takes eight.
Cycles vector_occupancy(const Timing& timing, const Op& op) {
  const Tile& sized = op.opcode == Opcode::kVsum || op.opcode == Opcode::kVamax ? op.a() : op.out();
  DType widest = op.out().type;
  int64_t passes = op.opcode == Opcode::kVcmul || op.opcode == Opcode::kVamax ? 2 : 1;
  for (const Tile& source : {op.a(), op.b()}) {
    if (!source) continue;
    if (bits_of(source.type) > bits_of(widest)) widest = source.type;
    if (source.type != op.out().type && op.opcode != Opcode::kVcast) ++passes;
  }
  if (op.opcode == Opcode::kVactivate && Activation(op.attrs[Attr::kFunction]) > Activation::kAbs)
    passes += 7;
  return timing.vector_issue +
         whole_cycles((packed_size(widest, sized.rows * sized.cols) * passes).real() / timing.vector_rate);
}

}  // namespace

int64_t k_per_cycle(const Chip& chip, const Op& mmad) {
  if (mmad.on(Attr::kHf32)) return chip.hf32_k_per_cycle * sparse_speed(mmad);
  return chip.product(mmad.a().type, mmad.b().type, mmad.out().type)->k_per_cycle * sparse_speed(mmad);
}

int64_t mmad_steps(int64_t m, int64_t n, int64_t k, int64_t line, int64_t k_per_cycle) {
  return ceil_div(m, kFractalLines) * ceil_div(n, kFractalLines) * ceil_div(round_up(k, line), k_per_cycle);
}

double move_cycles(const Timing& timing, Space to, Bytes size) {
  const double rate = to == Space::kL0a                          ? timing.l0a_rate
                      : to == Space::kL0b || to == Space::kIndex ? timing.l0b_rate
                                                                 : timing.side_rate;
  return size.real() / (rate * (to == Space::kFb ? 1 : timing.mte1_efficiency)) + 1;
}

double fixpipe_cycles(const Timing& timing, int64_t elements, DType out) {
  return static_cast<double>(elements * std::max<int64_t>(host_bytes(out), 2)) / timing.fixpipe_rate;
}

Cost local_cost(const Chip& chip, const Op& op) {
  const Timing& timing = chip.timing;
  switch (op.opcode) {
    case Opcode::kLoad:
    case Opcode::kStore: return {timing.transfer_issue, {}};
    case Opcode::kRead: return {};
    case Opcode::kMove:
      return {whole_cycles(move_cycles(timing, op.out().space, op.touched(Role::kOut).size())),
              op.out().space == Space::kFb ? timing.fb_latency : Cycles()};
    case Opcode::kFill: return {whole_cycles(op.out().size().real() / timing.fill_rate + 1), {}};
    case Opcode::kMmad: return {mmad_occupancy(chip, op), timing.mmad_latency};
    case Opcode::kFixpipe: {
      const int64_t slowdown = op.out().layout == Layout::kDn ? 4 : 1;
      const int64_t elements = op.a().rows * round_up(op.a().cols, kFractalLines) * slowdown;
      return {std::max(whole_cycles(fixpipe_cycles(timing, elements, op.out().type)), timing.transfer_issue),
              {}};
    }
    default: return {vector_occupancy(timing, op), {}};
  }
}

double port_cycles(const Timing& timing, Port port, const Runs& rows, Bytes hits, Bytes misses) {
  const auto requests = static_cast<double>(request_count(rows));
  const bool vector = on_vector_core(port);
  const double moving = is_store(port) ? (hits + misses).real() / timing.store_rate
                                       : hits.real() / timing.hit_rate + misses.real() / timing.miss_rate;
  const double realigning =
      is_store(port) ? (misalignment(rows, kStoreAlignment) > 0 ? timing.unaligned_store_cost : 0)
                     : misalignment(rows, timing.aligned_pitch.count()) * timing.unaligned_load_cost;
  const double missing = is_store(port) ? 0 : misses.real() / (hits + misses).real();
  const double per_row = (vector ? timing.vector_row_cost : timing.row_cost) + missing * timing.miss_row_cost;
  return moving / (vector ? timing.vector_port_share : 1) + static_cast<double>(rows.count) * per_row +
         requests * realigning;
}

}  // namespace cubesim
