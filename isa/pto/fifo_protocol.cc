#include "isa/pto/fifo_protocol.h"

namespace cubesim::pto {

std::vector<int64_t> RingEnd::ids_of(int64_t flag) const {
  const bool one_for_each =
      reader_.chip.single_vector_flags && reader_.kind == CoreKind::kCube && ring_.is_split == true;
  return one_for_each ? std::vector{flag, flag + kCrossFlagIds} : std::vector{flag};
}

void RingEnd::set(Pipe pipe, int64_t flag) const {
  for (const int64_t id : ids_of(flag))
    reader_.out.add(cross_set(pipe, id, reader_.chip.single_vector_flags ? Scope::kOne : Scope::kGroup));
}

void RingEnd::wait(Pipe pipe, int64_t flag, const Attr& purpose) const {
  for (const int64_t id : ids_of(flag)) {
    Instruction instruction = cross_wait(id);
    instruction.attrs[purpose] = ring_.passed;
    if (reader_.chip.single_vector_flags) {
      instruction.set_word(Attr::kPipe, pipe);
      instruction.set_word(Attr::kScope, Scope::kOne);
    }
    reader_.out.add(std::move(instruction));
  }
}

void RingEnd::await_room(Pipe pipe) const {
  reader_.out.when(both(at_least(ring_.passed, fifo_.slots), equal(ring_.passed % fifo_.credit(), 0)),
                   [&] { wait(pipe, ring_.ready_flag + 1, Attr::kRoom); });
}

void RingEnd::announce_entry(Pipe pipe) const {
  set(pipe, ring_.ready_flag);
  reader_.out.assign(ring_.passed, ring_.passed + 1);
}

void RingEnd::take_last_credits(Pipe pipe) const {
  const int64_t credit = fifo_.credit();
  const Expr taken = larger((ring_.passed - 1) / credit - (fifo_.slots - 1) / credit, 0);
  reader_.out.loop("credit", taken, ring_.passed / credit, 1,
                   [&](const Expr& /*index*/) { wait(pipe, ring_.ready_flag + 1, Attr::kRoom); });
}

void RingEnd::await_entry(Pipe pipe) const {
  wait(pipe, ring_.ready_flag, Attr::kEntry);
  reader_.out.assign(ring_.passed, ring_.passed + 1);
}

void RingEnd::free_slot(Pipe pipe) const {
  reader_.out.assign(ring_.freed, ring_.freed + 1);
  reader_.out.when(equal(ring_.freed % fifo_.credit(), 0), [&] { set(pipe, ring_.ready_flag + 1); });
}

}  // namespace cubesim::pto
