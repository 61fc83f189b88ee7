// Checks a Problem's results against its definition. It works on plain tensors, and shares no layout, tiling
// or cube code with the simulator.
//
// Every output is compared with an f64 product, within a tolerance worked out from the roundings on its way.
// A quicker product in f32 screens a large result first, and passes only what that comparison would pass.
// An output that falls outside, and seeded samples from every tile, must match the defined chain to the bit.
#pragma once

#include <functional>
#include <span>

#include "isa/numbers/tensor.h"
#include "runtime/problem/problem.h"

namespace cubesim {

// The little that the result depends on besides the Problem.
struct Summation {
  int64_t slice = 0;  // of K, under split-K
  int64_t tile_m = 16, tile_n = 16;
  int hf32_mantissa_bits = 10;
};

struct Verdict {
  int64_t compared = 0, samples = 0, mismatches = 0;
  double max_abs_error = 0;
  std::string first_mismatch;
  std::string inconclusive;  // why the lack of a mismatch proves nothing, and what to do

  void merge(const Verdict& other);
};

struct Effort {
  uint64_t seed = 0;  // picks the samples
  int threads = 1;
  std::function<void(double)> progress;
  // A smaller product takes no time in f64, where its largest error is exact.
  double least_flops_to_screen = 0x1p31;
};

// `tensors` follow the problem's, and `summations` its gemms.
Verdict verify(const Problem& problem, std::span<const Tensor* const> tensors,
               std::span<const Summation> summations, const Effort& effort = {});

}  // namespace cubesim
