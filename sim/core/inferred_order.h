// For a kernel without flags: what each instruction must wait for if the result is to be that of program
// order.
#pragma once

#include "sim/checks/history.h"
#include "sim/core/interpreter.h"

namespace cubesim {

class InferredOrder {
 public:
  // Takes the instructions in program order. `serial` counts those of the op's pipe.
  void infer(Issued& op, uint32_t serial) {
    PerPipe<uint32_t>& known = known_[op.pipe];
    op.for_each_access([&](Role /*role*/, const Tile& tile, Access access) {
      const Touch touch = touch_of(op, tile, serial, op.sequence);
      const bool write = access != Access::kRead;
      History& history = histories_[tile.space];
      for (size_t pipe = 0; pipe < kPipes; ++pipe) {
        for (const bool wrote : {true, false}) {
          if (Pipe(pipe) == op.pipe || !(wrote || write)) continue;
          const Touch* other = history.newest(Pipe(pipe), wrote, known[pipe], touch);
          if (other != nullptr) known[pipe] = other->tick;
        }
      }
      history.add(op.pipe, write, touch);
    });
    op.inferred = known;
  }

 private:
  PerSpace<History> histories_;
  PerPipe<PerPipe<uint32_t>> known_{};
};

}  // namespace cubesim
