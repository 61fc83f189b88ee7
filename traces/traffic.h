// Counts the bytes on every path, for every core and for every tensor.
#pragma once

#include "sim/launch.h"
#include "traces/report.h"

namespace cubesim {

class Traffic : public Listener {
 public:
  Traffic(const Chip& chip, const Launch& launch);
  void on(const Executed& event) override;

  // Needs the report's `cycles`, `cores_used` and `per_core` entries.
  void add_to(Report& report) const;
  // What the mmads did, and what the cubes could have done in a cycle with the same types.
  int64_t flops() const { return flops_; }
  double peak_flops_per_cycle() const;

  enum Counter : uint8_t {
    kGmToL1,
    kL1ToL0a,
    kL1ToL0b,
    kL1ToBt,
    kL1ToFb,
    kL1ToScaleA,
    kL1ToScaleB,
    kL1ToIndex,
    kL0aToCube,
    kL0bToCube,
    kCubeToL0c,
    kL0cToCube,
    kL0cToL1,
    kL0cToGm,
    kGmToUb,
    kUbToGm,
    kGmToScalar,
    kL2Read,
    kL2ReadHit,
    kL2Write,
    kL2WriteHit,
    kHbmRead,
    kHbmWrite,
    kCounters,
  };

 private:
  struct Placed {
    Bytes begin, end;
    int32_t argument;
  };
  struct CoreCounts {
    std::array<Bytes, kCounters> bytes;
    std::vector<Placed> in_l1;  // which tensor the latest loads brought where
  };
  struct TensorCounts {
    Bytes hbm_read, gm_read, l1_read, written;
    int64_t requests = 0;
    Space feeds = Space::kNone;
  };

  void count_load(const Executed& event, CoreCounts& core);
  void count_move(const Op& op, CoreCounts& core);
  void count_mmad(const Op& op, CoreCounts& core);
  void add_paths(Report& report) const;
  void add_tensors(Report& report) const;

  const Chip& chip_;
  const Launch& launch_;
  std::vector<CoreCounts> cores_;
  std::vector<TensorCounts> tensors_;
  PerSpace<Bytes> peaks_{};
  Bytes padding_, short_rows_;
  int64_t flops_ = 0;
  std::optional<Op> first_mmad_;
};

}  // namespace cubesim
