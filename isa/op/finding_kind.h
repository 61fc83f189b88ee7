// The kinds of thing that can be wrong with a kernel. Reports and suites use their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace cubesim {

enum class Severity : uint8_t { kWarning, kError };

enum class FindingKind : uint8_t {
  kBounds,
  kAlignment,
  kShape,
  kLimit,
  kScalar,
  kRace,
  kBarrier,
  kAtomic,
  kFlag,
  kDeadlock,
  kOverlap,
  kPitch,
  kUnwritten,
  kDiscarded,
  kChip,
  kIgnored,
  kIdle,
};

constexpr std::string_view name_of(FindingKind kind) {
  switch (kind) {
    case FindingKind::kBounds: return "bounds";
    case FindingKind::kAlignment: return "alignment";
    case FindingKind::kShape: return "shape";
    case FindingKind::kLimit: return "limit";
    case FindingKind::kScalar: return "scalar";
    case FindingKind::kRace: return "race";
    case FindingKind::kBarrier: return "barrier";
    case FindingKind::kAtomic: return "atomic";
    case FindingKind::kFlag: return "flag";
    case FindingKind::kDeadlock: return "deadlock";
    case FindingKind::kOverlap: return "overlap";
    case FindingKind::kPitch: return "pitch";
    case FindingKind::kUnwritten: return "unwritten";
    case FindingKind::kDiscarded: return "discarded";
    case FindingKind::kChip: return "chip";
    case FindingKind::kIgnored: return "ignored";
    case FindingKind::kIdle: return "idle";
  }
  return "";
}

}  // namespace cubesim
