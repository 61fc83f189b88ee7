// Finds accesses to GM that nothing orders, within a core and between cores. Lasts for one kernel.
//
// Blocks are independent: that two took turns on one core here orders nothing, as they could run side by
// side.
#pragma once

#include "sim/checks/context.h"
#include "sim/checks/gm_shadow.h"

namespace cubesim {

class GmRaces {
 public:
  // `resident` blocks run at a time.
  GmRaces(const CheckContext& context, int resident);

  // Returns whether it races with another core.
  bool check(const Started& started, const TileUse& use);

 private:
  struct GmAccess {
    CoreId core;
    int32_t block;
    const Site* site;
    uint32_t tick;
    Pipe pipe;
    Access access;
    Atomic atomic;
    DType type;

    bool writes() const { return access != Access::kRead; }
    int line() const { return site->place.line; }
    bool same_pipe(const GmAccess& other) const {
      return core.index == other.core.index && pipe == other.pipe;
    }
    bool same_kind(const GmAccess& other) const {
      return access == other.access && atomic == other.atomic &&
             (atomic == Atomic::kNone || type == other.type);
    }
  };

  // The last write of some bytes, and the reads and atomics since.
  struct Past {
    std::vector<GmAccess> accesses;
    Bytes size;
    int64_t met_by = 0;  // the last check to meet it, which turned it into `next`
    GmShadow::State next = 0;
  };

  // Where two accesses first meet.
  struct Meeting {
    const Started& started;
    const Buffer& buffer;
    Bytes first, size;

    std::string bytes() const;
  };

  bool ordered(const Started& started, const GmAccess& earlier, const GmAccess& now) const;
  void compare(const Meeting& meeting, const GmAccess& earlier, const GmAccess& now);
  bool is_first_report(FindingKind kind, const GmAccess& earlier);
  void report_race(const Meeting& meeting, const GmAccess& earlier, const GmAccess& now);
  std::string race_cure(const GmAccess& earlier, const GmAccess& now) const;
  GmShadow::State after(GmShadow::State before, const GmAccess& now);

  const CheckContext& context_;
  int resident_;
  std::vector<bool> tracked_;  // a buffer needs no tracking if none of its bytes is written
  GmShadow shadow_;
  std::vector<Past> pasts_{1};  // by state; the first is of bytes that nothing has touched
  std::vector<GmShadow::State> unused_;

  // Of the present check.
  int64_t checks_ = 0;
  GmShadow::State written_ = 0;  // what a plain write leaves everywhere
  std::vector<GmShadow::State> met_;
  std::vector<std::pair<FindingKind, const Site*>> reported_;
  bool raced_ = false;
};

}  // namespace cubesim
