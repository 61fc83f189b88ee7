// A kernel's instructions with one change made as they pass, for timing what that change would give.
#pragma once

#include <map>
#include <set>

#include "sim/stream/source.h"

namespace cubesim {

// Flags and barriers of one core, by their sites.
struct SyncEdit {
  std::set<const Site*> removed;
  // A wait goes down to just before the data instruction at `beside`, and a set up to just after it.
  const Site* moved = nullptr;
  const Site* beside = nullptr;
  bool moves_up = false;
};

struct Rewrite {
  struct Padding {
    Bytes pitch, padded;
  };

  SyncEdit edit;
  bool exact_order = false;            // in place of all flags and barriers within a core
  std::map<int32_t, Padding> padding;  // by buffer
};

class RewrittenKernel : public KernelSource {
 public:
  RewrittenKernel(KernelSource& original, Rewrite rewrite);

  const KernelInfo& info() const override { return info_; }
  std::unique_ptr<InstructionSource> open(const BlockId& block) override;

 private:
  KernelSource& original_;
  Rewrite rewrite_;
  KernelInfo info_;
};

}  // namespace cubesim
