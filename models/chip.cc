#include "models/chip.h"

#include <algorithm>

namespace cubesim {

const ProductKind* Chip::product(DType a, DType b, std::optional<DType> sum) const {
  for (const ProductKind& kind : products) {
    const auto takes = [&](DType type) { return std::ranges::find(kind.inputs, type) != kind.inputs.end(); };
    if (takes(a) && takes(b) && sum.value_or(kind.sum) == kind.sum) return &kind;
  }
  return nullptr;
}

bool Chip::can_write(DType sum, DType out, bool scaled) const {
  return any_types || std::ranges::any_of(outputs, [&](const OutputKind& kind) {
           return kind.sum == sum && std::ranges::count(scaled ? kind.scaled : kind.plain, out) > 0;
         });
}

Layout Chip::native_layout(Space space) const {
  switch (space) {
    case Space::kL1:
    case Space::kL0c:
    case Space::kIndex: return Layout::kNz;
    case Space::kL0a: return l0a_nz ? Layout::kNz : Layout::kZz;
    case Space::kL0b: return Layout::kZn;
    case Space::kScaleA: return Layout::kZz;
    case Space::kScaleB: return Layout::kNn;
    default: return Layout::kNd;
  }
}

}  // namespace cubesim
