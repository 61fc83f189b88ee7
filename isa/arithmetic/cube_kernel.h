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

// An MX product's scales, row-major: A's are [m][k / 32], and B's [k / 32][n], with n in whole panels.
struct BlockScales {
  const float* of_a = nullptr;
  const float* of_b = nullptr;
};

// Columns come in panels of 16, as in L0C.
template <class Value, class Sum = Value>
struct Panels {
  const Value* a;  // [m][a_pitch]
  const Value* b;  // [panels][b_pitch / 16][16]
  Sum* c;          // [panels][c_pitch / 16][16]
  int64_t m, k, panels;
  int64_t a_pitch, b_pitch, c_pitch;
  // The host's memory is idle during a product, so the loops fetch these into its cache, a little at a time.
  std::span<const HostRuns> wanted_next = {};
  BlockScales scales = {};  // for integers that are summed in f32
};

void multiply(const Panels<float>& work, Chain chain);
void multiply(const Panels<double>& work, Chain chain);
// Each word of a and b is two s16 terms. The products are added to c, which must have room for them.
void multiply(const Panels<int32_t>& work);
// The same terms, in Chain::kBlocks. Each block's sum times its two scales must be an f32.
void multiply(const Panels<int32_t, float>& work);

int64_t largest_magnitude(const int32_t* sums, int64_t count);

}  // namespace cubesim
