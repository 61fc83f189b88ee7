// A SimulationRequest, settled against its chip and the host.
#pragma once

#include "driver/options/requests.h"
#include "models/chip_file.h"
#include "sim/events/launch.h"
#include "sim/interpreter/program_call.h"

namespace cubesim {

// `fallback` is the chip that a program names, if it names one.
ChipFile chip_file(const ChipRequest& request, const std::string& fallback = "");

struct Setup {
  explicit Setup(const SimulationRequest& request, const std::string& fallback_chip = "");

  ChipFile chip_fields;
  Chip chip;
  int cores;
  bool values, verify, strict, saturate, warm_l2, what_if, stands_alone;
  LaunchKind launch;  // but for what only a kernel can say
  FlaglessSync sync;
  Replays* replays;
  uint64_t seed;
  int threads;
  int64_t max_steps;
  Bytes max_memory;

  LaunchKind kind_of(const Launch& of) const;
  double launch_us(const Launch& of) const { return chip.timing.launch_us_of(kind_of(of)); }
  // And with no experiments of its own.
  Setup timing_only() const;
  // With its arguments still to be given.
  ProgramCall call_of(const Program& program) const;
  // Refuses, before anything is allocated, tensors that the chip or the host cannot hold.
  void require_room(Bytes on_chip, Bytes on_host) const;
};

}  // namespace cubesim
