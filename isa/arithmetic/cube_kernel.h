// The cube's inner loops: for each output, a chain of fused multiply-adds in ascending k.
#pragma once

#include <cstdint>
#include <span>

namespace cubesim {

enum class Chain : uint8_t {
  kFromZero,
  kContinue,  // from what c holds
  kBlocks,    // each 32 of k is summed from zero, then added to c
  kHalf,      // from what c holds, rounding to f16 at each step
};

// Equally spaced runs of the host's memory. None is empty.
struct HostRuns {
  const uint8_t* start;
  int64_t length, stride, count;
};

// Columns come in panels of 16, as in L0C.
template <class Value>
struct Panels {
  const Value* a;  // [m][a_pitch]
  const Value* b;  // [panels][b_pitch / 16][16]
  Value* c;        // [panels][c_pitch / 16][16]
  int64_t m, k, panels;
  int64_t a_pitch, b_pitch, c_pitch;
  // The host's memory is idle during a product, so the loops fetch these into its cache, a little at a time.
  std::span<const HostRuns> wanted_next = {};
};

void multiply(const Panels<float>& work, Chain chain);
void multiply(const Panels<double>& work, Chain chain);
// Each word of a and b is two s16 terms. The products are added to c, which must have room for them.
void multiply(const Panels<int32_t>& work);

int64_t largest_magnitude(const int32_t* sums, int64_t count);

}  // namespace cubesim
