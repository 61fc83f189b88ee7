#pragma once

#include <cstdint>
#include <functional>

namespace cubesim {

// Calls work(0) to work(count - 1) on up to `threads` threads, and rethrows the first exception.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work);

// The processors that this process may use.
int host_threads();

}  // namespace cubesim
