// What a program's lines do and whether its flags pair up, found by running only its scalar code.
#pragma once

#include <bitset>
#include <map>

#include "sim/events/launch.h"

namespace cubesim::cures {

// The code that one kind of core runs in one kernel.
struct Section {
  size_t kernel = 0;
  CoreKind kind = CoreKind::kCube;

  auto operator<=>(const Section&) const = default;
  Section other() const { return {kernel, kind == CoreKind::kCube ? CoreKind::kVector : CoreKind::kCube}; }
};

using Ids = std::bitset<2 * kCrossFlagIds>;

// The flags from one pipe to another.
struct Channel {
  Section section;
  Pipe from = Pipe::kScalar, to = Pipe::kScalar;

  auto operator<=>(const Channel&) const = default;
};

struct LineUse {
  Section section;
  Pipe pipe = Pipe::kScalar;
  Sync sync = Sync::kNone;
  Channel channel;            // of a set or a wait
  Scope scope = Scope::kAll;  // of a set between cores
  Ids ids;
  bool reads_gm = false, writes_gm = false, writes_other_core = false;

  bool is_local_flag() const { return sync == Sync::kSetFlag || sync == Sync::kWaitFlag; }
  bool is_cross_flag() const { return sync == Sync::kCrossSet || sync == Sync::kCrossWait; }
  // For a flag between cores, the section that waits for it.
  Section receiver() const {
    const bool crosses = sync == Sync::kCrossSet && (scope == Scope::kGroup || scope == Scope::kOne);
    return crosses ? section.other() : section;
  }
};

// A flag is sound if in every block it is set, waited for, set, and so on to a last wait.
struct ChannelUse {
  Ids used;
  Ids stutters;  // two sets, or two waits, come in a row
  Ids unprimed, undrained;

  Ids broken() const { return stutters | unprimed | undrained; }
};

// A counter between cores, by the section that waits for it.
struct Counter {
  Section section;
  int id = 0;

  auto operator<=>(const Counter&) const = default;
};

// Its sets less its waits, over the cores of all blocks.
struct Surplus {
  int64_t least = INT64_MAX, most = INT64_MIN;

  bool broken() const { return least != 0 || most != 0; }
};

struct Tally {
  std::map<int, LineUse> lines;  // those that run
  std::map<Channel, ChannelUse> channels;
  std::map<Counter, Surplus> counters;
  int64_t statements = 0;
  Bytes gm_bytes;

  ChannelUse use_of(const Channel& channel) const;
  size_t broken_flags() const;
};

Tally tally_of(const Launch& launch, const Chip& chip);

}  // namespace cubesim::cures
