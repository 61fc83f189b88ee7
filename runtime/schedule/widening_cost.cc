#include "runtime/schedule/widening_cost.h"

#include <algorithm>
#include <cmath>

#include "models/port_cost.h"

namespace cubesim {

double widening_cycles(const Product& product, const Tiling& tiling, const Chip& chip) {
  if (!product.b.narrow) return 0;
  const NarrowWeights& weights = *product.b.narrow;
  const bool turned = by_column(product.b.data.layout);
  const int64_t depth = std::min(tiling.b.chunk, product.k);
  const int64_t cols = turned ? depth : tiling.b.width;
  const int64_t rows =
      round_up(ceil_div(turned ? tiling.b.width : depth, chip.vectors_per_core), kFractalLines);

  const double repeats = static_cast<double>(rows) *
                         std::ceil(packed_size(weights.working, cols).real() / chip.costs.vector_rate);
  const auto steps = [&](CostClass kind, int count) {
    const VectorRate& rate = chip.costs.vector_rates[static_cast<size_t>(kind)];
    return count * (repeats * rate.per_repeat + 2 * rate.fixed);
  };
  const double computing = steps(CostClass::kConversion, weights.working == DType::kF16 ? 1 : 3) +
                           steps(CostClass::kTwoSources, weights.zeros ? 2 : 1);

  const Timing& timing = chip.timing;
  const DType type = weights.codes.type;
  const Runs runs{0, packed_size(type, cols).count(), packed_size(type, weights.codes.cols).count(), rows};
  const Bytes sectors(round_up(runs.length, timing.sector.count()) * rows);
  // Two loads are in flight at a time.
  const double loading = port_cycles(timing, Port::kVectorLoad, runs, {}, sectors) +
                         (timing.hit_latency + timing.miss_latency).real() / 2;
  return std::max(computing, loading);
}

}  // namespace cubesim
