#include "isa/ops/vector_cost.h"

#include <cmath>

#include "isa/ops/lane_settings.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

// Whether the tile is one run of bytes, in the order of `lanes`.
bool runs_like(const Tile& tile, const Tile& lanes) {
  if (tile.rows == 1 && tile.cols == 1) return true;
  if (tile.layout != lanes.layout || is_fractal(tile.layout) || tile.rows != lanes.rows ||
      tile.cols != lanes.cols)
    return false;
  const Geometry geometry(tile);
  return geometry.line_stride() == geometry.inners();
}

}  // namespace

VectorWork::VectorWork(const Op& op, const CoreSpec& core, const Tile& lanes) : core_(core) {
  DType widest = lanes.type;
  for (const Role* role : kDataSources) {
    const Tile& source = op.tile(*role);
    if (!source) continue;
    if (bits_of(source.type) > bits_of(widest)) widest = source.type;
    contiguous_ = contiguous_ && runs_like(source, lanes);
  }
  narrow_ = bits_of(widest) <= 16;
  lines_ = by_column(lanes.layout) ? lanes.cols : lanes.rows;
  const int64_t length = by_column(lanes.layout) ? lanes.rows : lanes.cols;
  const double line = packed_size(widest, length).real() / core.costs.vector_rate;  // in repeats
  contiguous_ = lines_ == 1 || (contiguous_ && runs_like(lanes, lanes) && line >= 1);
  const double run = contiguous_ ? line * static_cast<double>(lines_) : line;
  ragged_ = run != std::ceil(run);
  repeats_in_line_ = static_cast<int64_t>(std::ceil(line));
  repeats_ = contiguous_ ? static_cast<int64_t>(std::ceil(run)) : lines_ * repeats_in_line_;
}

VectorWork& VectorWork::pass(CostClass kind) {
  add(kind, repeats_);
  if (kind == CostClass::kTwoSources && ragged_) fixed_ += rate(CostClass::kRagged).fixed;
  if (!std::exchange(contiguous_, true)) {
    busy_ += slope(CostClass::kStrided) * static_cast<double>(repeats_) +
             slope(CostClass::kStridedRow) * static_cast<double>(lines_);
  }
  return *this;
}

VectorWork& VectorWork::add(CostClass kind, int64_t repeats, int64_t steps) {
  if (steps == 0) return *this;
  busy_ += slope(kind) * static_cast<double>(repeats);
  if (core_.ordered_vector_pipe) {
    // The steps share one loop.
    fixed_ = std::max(fixed_, rate(kind).fixed);
  } else {
    // A barrier stands between each two.
    busy_ += fixed_ + rate(kind).fixed * static_cast<double>(steps - 1);
    fixed_ = rate(kind).fixed;
  }
  return *this;
}

Cost VectorWork::cost() const {
  const Cycles least = core_.costs.vector_issue;
  // Nothing in an ordered pipe waits for latency, so all of the time holds the pipe.
  if (core_.ordered_vector_pipe) return {std::max(least, whole_cycles(busy_ + fixed_)), {}};
  return {std::max(least, whole_cycles(busy_)), whole_cycles(fixed_)};
}

Cost elementwise_cost(const Op& op, const CoreSpec& core, std::span<const CostClass> steps) {
  const Extents extents = lane_extents(op);
  const Tile lanes = op.out().with_extents(extents.rows, extents.cols);
  VectorWork work(op, core, lanes);
  for (const Role* role : kDataSources) {
    const Tile& source = op.tile(*role);
    if (!source) continue;
    if (source.cols == 1 && source.rows > 1 && lanes.cols > 1)
      work.add(CostClass::kCopy, ceil_div(source.rows, kBlocksInRepeat));
    if (source.type != lanes.type && steps.front() != CostClass::kConversion)
      work.pass(CostClass::kConversion);
  }
  for (const CostClass step : steps) work.pass(step);
  return work.cost();
}

Cost scalar_accesses(const CoreSpec& core, int64_t count) { return {core.costs.scalar_ub * count, {}}; }

}  // namespace cubesim
