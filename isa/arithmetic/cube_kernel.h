// The cube's inner loops: for each output, a chain of fused multiply-adds in ascending k.
#pragma once

#include <cstdint>

namespace cubesim {

enum class Chain : uint8_t {
  kFromZero,
  kContinue,  // from what c holds
  kBlocks,    // each 32 of k is summed from zero, then added to c
  kHalf,      // from what c holds, rounding to f16 at each step
};

// Columns come in panels of 16, as in L0C.
template <class Real>
struct Panels {
  const Real* a;  // [m][a_pitch]
  const Real* b;  // [panels][b_pitch / 16][16]
  Real* c;        // [panels][c_pitch / 16][16]
  int64_t m, k, panels;
  int64_t a_pitch, b_pitch, c_pitch;
};

void multiply(const Panels<float>& work, Chain chain);
void multiply(const Panels<double>& work, Chain chain);

// Adds whole numbers to s32 sums that have room for them; and the largest magnitude among such sums.
void add_whole_numbers(int32_t* sums, const float* terms, int64_t count);
int64_t largest_magnitude(const int32_t* sums, int64_t count);

}  // namespace cubesim
