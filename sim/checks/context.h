// What every check of one kernel shares, and the phrases that their messages are made of.
#pragma once

#include "sim/checks/findings.h"
#include "sim/events/launch.h"
#include "sim/events/observer.h"

namespace cubesim {

struct CheckContext {
  const Chip& chip;
  const std::vector<Buffer>& buffers;
  const KernelInfo& kernel;
  Findings& findings;

  // "f16[128, 64] at L1 byte 4096"
  std::string describe(const Tile& tile) const;
  // What would order two pipes of a core, in words. driver/cures finds the lines to type.
  std::string order_advice(const CoreId& core, Pipe first, Pipe second) const;
};

// "core 3, block 3, k = 64"
std::string whereabouts(const CoreId& core, const Issued& op);
inline std::string whereabouts(const Started& started) { return whereabouts(started.core, started.op); }

inline bool is_pto(const Place& place) {
  return place.file.ends_with(".pto") || place.file.ends_with(".mlir");
}

// "RAW", "WAR" or "WAW".
std::string_view race_kind(bool first_writes, bool second_writes);
std::string barrier_advice(const Issued& op);

}  // namespace cubesim
