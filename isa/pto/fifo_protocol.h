// The flags of a FIFO, from one core's side. Its entries are not their concern.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

class RingEnd {
 public:
  RingEnd(Reader& reader, const Fifo& fifo, const Ring& ring) : reader_(reader), fifo_(fifo), ring_(ring) {}

  // For the producer.
  void await_room(Pipe pipe) const;
  void announce_entry(Pipe pipe) const;
  void take_last_credits(Pipe pipe) const;

  // For the consumer.
  void await_entry(Pipe pipe) const;
  void free_slot(Pipe pipe) const;

 private:
  // On A5 the cube core has a flag for each vector core.
  std::vector<int64_t> ids_of(int64_t flag) const;
  void set(Pipe pipe, int64_t flag) const;
  void wait(Pipe pipe, int64_t flag, const Attr& purpose) const;

  Reader& reader_;
  const Fifo& fifo_;
  const Ring& ring_;
};

}  // namespace cubesim::pto
