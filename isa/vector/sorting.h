// The orders that the vector unit sorts and merges in: largest first, with NaN above all.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cubesim {

// The positions of the keys, in order. Ties go to the lower index.
std::vector<int64_t> sorted_order(std::span<const float> keys, std::span<const int64_t> indices);

// Which list gives each record of a merge. Ties go to the earlier list. Like the hardware it compares only
// the lists' heads, so lists that are not sorted do not come out sorted.
std::vector<uint8_t> merged_order(const std::vector<std::span<const float>>& lists, bool until_one_ends);

}  // namespace cubesim
