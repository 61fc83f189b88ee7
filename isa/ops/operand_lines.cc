#include "isa/ops/operand_lines.h"

#include <cstring>

#include "isa/ops/lane_settings.h"
#include "isa/ops/vector_op.h"

namespace cubesim {

OperandLines::OperandLines(const Op& op, const Memories& memories, Order order)
    : op_(op),
      memories_(memories),
      order_(order),
      scattered_(has_mask_or_strides(op)),
      turned_(order == kLaneByLane && !scattered_ && op.out().layout == Layout::kDn),
      extents_(lane_extents(op)) {
  if (turned_) std::swap(extents_.rows, extents_.cols);
}

bool OperandLines::is_direct(const Tile& tile) {
  return bits_of(tile.type) >= 8 &&
         (tile.layout == Layout::kNd || (tile.layout == Layout::kDn && tile.cols == 1));
}

Lines OperandLines::in_place(const Tile& tile) const {
  const Geometry geometry(tile);
  return {memories_.of(tile) + geometry.first_byte(), tile.type,
          tile.layout == Layout::kNd ? geometry.line_stride() : 1};
}

bool OperandLines::is_safe_in_place(const Tile& source) const {
  const Tile out = oriented(op_.out());
  if (scattered_ || !is_direct(out)) return true;
  const Lines from = in_place(source);
  const Lines to = in_place(out);
  if (from.at(source.rows - 1, source.cols) <= to.first || to.at(out.rows - 1, out.cols) <= from.first)
    return true;
  return order_ == kLaneByLane && from.first == to.first && from.pitch == to.pitch && to.pitch >= out.cols &&
         bits_of(from.type) == bits_of(to.type) && source.rows == out.rows && source.cols == out.cols;
}

uint8_t* OperandLines::allocate(DType type, Extents extents) {
  return buffers_.emplace_front(extents.rows * extents.cols * host_bytes(type)).data();
}

Lines OperandLines::copy_of(const Tile& tile) {
  const Lines copy{allocate(tile.type, {tile.rows, tile.cols}), tile.type, tile.cols};
  gather_tile(copy.first, memories_.of(tile), tile);
  return copy;
}

Lines OperandLines::without_stride(const Role& role) {
  const Tile& tile = op_.tile(role);
  const Lines window = is_direct(tile) ? in_place(tile) : copy_of(tile);
  const Lines lanes{allocate(tile.type, extents_), tile.type, extents_.cols};
  const LanePlaces places(op_, role);
  const int64_t block = kBlockBytes * 8 / bits_of(tile.type);
  for (int64_t row = 0; row < extents_.rows; ++row) {
    for (int64_t col = 0; col < extents_.cols; col += block) {
      const Trace::Element place = places.of(row, col);
      std::memcpy(lanes.at(row, col), window.at(place.row, place.col),
                  std::min(block, extents_.cols - col) * host_bytes(tile.type));
    }
  }
  return lanes;
}

Lines OperandLines::source(const Role& role) {
  const Tile tile = oriented(op_.tile(role));
  if (!tile || tile.empty()) return {};
  if (scattered_ && has_stride(op_, role)) return without_stride(role);
  Lines lines = is_direct(tile) && is_safe_in_place(tile) ? in_place(tile) : copy_of(tile);
  if (tile.rows == 1) lines.pitch = 0;
  lines.one_column = tile.cols == 1;
  return lines;
}

Lines OperandLines::constant(DType type, uint64_t code) {
  uint64_t& held = constants_.at(constants_used_++);
  held = code;
  return {reinterpret_cast<uint8_t*>(&held), type, 0, true};
}

Lines OperandLines::b_or_scalar(DType type) {
  return op_.b() ? source(Role::kB) : constant(type, scalar_code(op_, type));
}

void OperandLines::store(const Lines& held) {
  const Tile out = oriented(op_.out());
  if (!scattered_) return scatter_tile(memories_.of(out), out, held.first);
  const Lines window = is_direct(out) ? in_place(out) : copy_of(out);
  const LaneMask mask(op_);
  const LanePlaces places(op_, Role::kOut);
  for (int64_t row = 0; row < extents_.rows; ++row) {
    for (int64_t col = 0; col < extents_.cols; ++col) {
      if (!mask.has(col)) continue;
      const Trace::Element place = places.of(row, col);
      std::memcpy(window.at(place.row, place.col), held.at(row, col), host_bytes(out.type));
    }
  }
  if (!is_direct(out)) scatter_tile(memories_.of(out), out, window.first);
}

}  // namespace cubesim
