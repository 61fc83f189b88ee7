#include "runtime/lower/weight_handover.h"

namespace cubesim {

WeightHandover::WeightHandover(Builder& out, const Job& job, const Chip& chip)
    : out_(out), job_(job), chip_(chip) {
  if (through_gm()) slot_ = out.variable("ring_slot", 0);
}

Operand WeightHandover::slot_in_gm() const {
  const Matrix& ring = job_.weight_ring;
  const int64_t lines = by_column(ring.layout) ? ring.cols : ring.rows;
  return ring.operand((Expr::variable("block") * kWeightRingSlots + slot_) * (lines * ring.pitch));
}

void WeightHandover::prime() const {
  for (int64_t i = 0; i < slots(); ++i) out_.add(cross_set(reader(), kWeightsTaken, Scope::kGroup));
}

void WeightHandover::await_tile() const { wait(kWeightsReady, reader()); }
void WeightHandover::free_tile() const { end_turn(kWeightsTaken, reader()); }
void WeightHandover::await_room() const { wait(kWeightsTaken, Pipe::kMte3); }
void WeightHandover::announce_tile() const { end_turn(kWeightsReady, Pipe::kMte3); }

void WeightHandover::drain() const {
  for (int64_t i = 0; i < slots(); ++i) await_room();
}

void WeightHandover::wait(int64_t id, Pipe pipe) const {
  Instruction instruction = cross_wait(id);
  if (chip_.single_vector_flags) instruction.set_word(Attr::kPipe, pipe);
  out_.add(std::move(instruction));
}

void WeightHandover::end_turn(int64_t id, Pipe pipe) const {
  out_.add(cross_set(pipe, id, Scope::kGroup));
  if (through_gm()) out_.assign(slot_, (slot_ + 1) % kWeightRingSlots);
}

}  // namespace cubesim
