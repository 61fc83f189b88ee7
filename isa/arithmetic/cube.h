// The cube's product, by the definition in docs/operations.md.
#pragma once

#include "isa/op/memories.h"
#include "isa/op/op.h"

namespace cubesim {

inline bool is_mx(const Op& product) { return product.tile(Role::kSideA).space == Space::kScaleA; }
// `side` is kSideA or kSideB.
inline bool is_sparse(const Op& product, const Role& side) {
  return product.tile(side).space == Space::kIndex;
}
// K: the extent of the dense operand.
inline int64_t depth_of(const Op& product) {
  return is_sparse(product, Role::kSideA) ? product.b().rows : product.a().cols;
}

void multiply_tiles(const Op& product, const Memories& memories);

}  // namespace cubesim
