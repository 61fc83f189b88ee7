// The start of a kernel: each block ends after so many instructions. It shows cheaply how the time of a long
// run answers to a change of the chip. Its values and findings mean nothing.
#pragma once

#include "sim/stream/source.h"

namespace cubesim {

class Excerpt : public KernelSource {
 public:
  // `instructions` are for all the blocks together.
  Excerpt(KernelSource& original, int64_t instructions) : original_(original), instructions_(instructions) {}

  const KernelInfo& info() const override { return original_.info(); }
  std::unique_ptr<InstructionSource> open(const BlockId& block) override;

 private:
  KernelSource& original_;
  int64_t instructions_;
};

}  // namespace cubesim
