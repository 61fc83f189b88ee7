// Lane kernels from SLEEF's deterministic functions: within one unit in the last place, and the same bits on
// every host and at every vector width.
#pragma once

#include <cstdint>

namespace cubesim {

void exp_lanes(const float* a, const float* b, const float* c, int64_t count, float* out);
void log_lanes(const float* a, const float* b, const float* c, int64_t count, float* out);
void pow_lanes(const float* a, const float* b, const float* c, int64_t count, float* out);
// exp(a - b)
void exp_of_difference_lanes(const float* a, const float* b, const float* c, int64_t count, float* out);

}  // namespace cubesim
