// Which accesses within the vector pipe depend on each other, on a chip that does not order them itself.
#pragma once

#include "sim/stream/history.h"

namespace cubesim {

// The newest access of the vector pipe, after tick `known`, that a barrier must keep apart from this one.
inline const Footprint* vector_dependency(const History& history, uint32_t known, const Footprint& footprint,
                                          Direction direction, const CoreSpec& core) {
  const Footprint* write = history.newest(Pipe::kVector, Direction::kWrite, known, footprint, footprint.tick);
  if (direction == Direction::kWrite) {
    const Footprint* read = history.newest(Pipe::kVector, Direction::kRead, known, footprint, footprint.tick);
    return read != nullptr && (write == nullptr || read->tick > write->tick) ? read : write;
  }
  // A reader that starts at the front of a long result never catches up with its writer.
  const bool chained = write != nullptr && write->begin == footprint.begin && write->end == footprint.end &&
                       write->tile.size() >= core.chained_vector_result;
  return chained ? nullptr : write;
}

}  // namespace cubesim
