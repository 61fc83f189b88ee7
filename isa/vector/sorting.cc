#include "isa/vector/sorting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cubesim {
namespace {

bool precedes(float a, float b) { return a > b || (std::isnan(a) && !std::isnan(b)); }

}  // namespace

std::vector<int64_t> sorted_order(std::span<const float> keys, std::span<const int64_t> indices) {
  std::vector<int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int64_t a, int64_t b) {
    if (precedes(keys[a], keys[b])) return true;
    return !precedes(keys[b], keys[a]) && std::pair(indices[a], a) < std::pair(indices[b], b);
  });
  return order;
}

std::vector<uint8_t> merged_order(const std::vector<std::span<const float>>& lists, bool until_one_ends) {
  std::vector<std::span<const float>> rest = lists;
  std::vector<uint8_t> order;
  for (;;) {
    int best = -1;
    for (int list = 0; list < std::ssize(rest); ++list) {
      if (rest[list].empty() && until_one_ends) return order;
      if (!rest[list].empty() && (best < 0 || precedes(rest[list].front(), rest[best].front()))) best = list;
    }
    if (best < 0) return order;
    order.push_back(static_cast<uint8_t>(best));
    rest[best] = rest[best].subspan(1);
  }
}

}  // namespace cubesim
