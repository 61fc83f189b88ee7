// The options that every simulating command shares, read and checked.
#pragma once

#include "driver/options.h"
#include "models/chip_file.h"
#include "sim/launch.h"

namespace cubesim {

// `fallback` is the chip that a program names, if it names one.
ChipFile chip_file(const Options& options, const std::string& fallback = "");
int thread_count(const Options& options);

struct Setup {
  explicit Setup(const Options& options, const std::string& fallback_chip = "");

  Chip chip;
  int cores;
  bool values, verify, strict, saturate, warm_l2;
  double launch_us;
  uint64_t seed;
  int threads;
  int64_t max_steps;
  Bytes max_memory;

  Overflow overflow() const { return saturate ? Overflow::kSaturate : Overflow::kPropagate; }
  Launch launch(const Program& program) const;
  // Refuses, before anything is allocated, tensors that the chip or the host cannot hold.
  void require_room(Bytes on_chip, Bytes on_host) const;
};

// Finds an unwritable path before the simulation rather than after.
void check_output_paths(const Options& options);

}  // namespace cubesim
