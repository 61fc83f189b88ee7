#include "driver/expect/exact_operands.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "runtime/reference/definition.h"

namespace cubesim {
namespace {

// The whole numbers that a type holds must reach this many deviations of a sum.
constexpr double kDeviations = 8;
// With this many results in a tile, one non-zero term in as many still puts some in every step of K.
constexpr int64_t kTileElements = 256;

}  // namespace

double exact_density(const Formula& formula, const Arithmetic& arithmetic) {
  double roundoff = 0;
  for (const auto& [type, count] : arithmetic.roundings)
    roundoff = std::max(roundoff, reference::unit_roundoff(type));
  double deviations = 0;
  for (const Gemm& product : formula.products) {
    roundoff = std::max(roundoff, reference::unit_roundoff(sum_type(product, arithmetic)));
    deviations += kDeviations * std::sqrt(static_cast<double>(product.k));
  }
  // A sum's deviation is the density times the root of K.
  const double densest = 1 / std::max(roundoff * deviations, 1.0);
  const auto results =
      static_cast<double>(std::clamp<int64_t>(extent_of(formula.result.axes), 1, kTileElements));
  return std::max(densest, 1 / std::sqrt(results));
}

Tensor exact_operand(DType type, const Shape& shape, double density, uint64_t seed) {
  Tensor tensor(type, shape);
  const std::array<uint64_t, 2> codes = {encode(type, 1), encode(type, -1)};
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const uint64_t bits = random_bits(seed, i);
    if (static_cast<double>(bits >> 32) * 0x1p-32 < density) tensor.set_code(i, codes[bits & 1]);
  }
  return tensor;
}

}  // namespace cubesim
