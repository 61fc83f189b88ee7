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

// Windows that hold a product's inputs, padding included. They may be of any space and layout.
struct Factors {
  Tile a, b, side_a, side_b;
};
// Its own operands.
Factors factors_of(const Op& product);

void multiply_tiles(const Op& product, const Memories& memories);
// Meanwhile the factors of the `next` product, if there is one, are fetched into the host's cache.
void multiply_factors(const Op& product, const Factors& factors, const Factors* next,
                      const Memories& memories);

}  // namespace cubesim
