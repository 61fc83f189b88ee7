#include "isa/arithmetic/cube_operands.h"

#include <algorithm>

namespace cubesim {
namespace {

// Whether its rows come in whole pieces of 16 that each start on a byte.
bool lies_in_pieces(const Tile& window) {
  if (by_column(window.layout) || window.step != 1 || window.cols % 16 != 0) return false;
  const Geometry geometry(window);
  if (is_fractal(window.layout) && (geometry.width() < 16 || window.col % 16 != 0)) return false;
  return bits_of(window.type) > 4 || (geometry.offset(0, 0) | geometry.line_stride()) % 2 == 0;
}

std::vector<uint8_t> indices_in(const Tile& tile, const Memories& memories) {
  std::vector<uint8_t> indices(tile.rows * tile.cols);
  gather_tile(indices.data(), memories.of(tile), tile);
  return indices;
}

// Where place `k` lies in the value that holds it.
template <class Real>
Real* term(Real* value, int64_t /*k*/) {
  return value;
}
int16_t* term(int32_t* pair, int64_t k) { return reinterpret_cast<int16_t*>(pair) + k % 2; }

// Spreads the two kept values of each four along k, backwards so that it can work in place.
template <class At>
void expand(int64_t groups, const uint8_t* indices, int64_t index_stride, At&& at) {
  for (int64_t group = groups - 1; group >= 0; --group) {
    const int code = indices[group * index_stride];
    const auto first = *at(2 * group);
    const auto second = *at(2 * group + 1);
    for (int64_t i = 0; i < 4; ++i) *at(4 * group + i) = 0;
    *at(4 * group + (code & 3)) += first;
    *at(4 * group + std::min(1 + (code >> 2), 3)) += second;
  }
}

}  // namespace

template <class Value>
const CodeGrid& CubeOperands<Value>::grid_of(const Tile& window, const Memories& memories) {
  Tile tile = window;
  grid_.type = window.type;
  grid_.bytes = memories.of(window);
  if (!lies_in_pieces(window)) {
    tile = {.space = Space::kL1,
            .type = window.type,
            .layout = bits_of(window.type) == 16 ? Layout::kNz : Layout::kNd,
            .box_rows = window.rows,
            .box_cols = round_up(window.cols, 16),
            .rows = window.rows,
            .cols = window.cols};
    rearranged_.resize(std::max<size_t>(rearranged_.size(), tile.box_size().count()));
    copy_tile(rearranged_.data(), tile, grid_.bytes, window);
    grid_.bytes = rearranged_.data();
  }
  const Geometry geometry(tile);
  const int bits = bits_of(tile.type);
  const int64_t start = geometry.inner_offset(0);
  grid_.rows.resize(tile.rows);
  const std::span rows(grid_.rows);
  for (int64_t row = 0; row < std::min(tile.rows, kFractalLines); ++row)
    rows[row] = (geometry.line_offset(row) + start) * bits >> 3;
  const int64_t group = geometry.group_stride() * bits >> 3;
  for (size_t row = kFractalLines; row < rows.size(); ++row) rows[row] = rows[row - kFractalLines] + group;
  grid_.pieces.resize(ceil_div(tile.cols, 16));
  for (int64_t piece = 0; piece < std::ssize(grid_.pieces); ++piece)
    grid_.pieces[piece] = (geometry.inner_offset(16 * piece) - start) * bits >> 3;
  return grid_;
}

template <class Value>
void CubeOperands<Value>::expand_sparse(const Op& op, const Factors& factors, const Memories& memories) {
  const int64_t groups = ceil_div(depth_of(op), 4);
  if (is_sparse(op, Role::kSideA)) {
    const std::vector<uint8_t> indices = indices_in(factors.side_a, memories);
    for (int64_t row = 0; row < m_; ++row)
      expand(groups, &indices[row * factors.side_a.cols], 1,
             [&](int64_t k) { return term(&a(row, k / kTerms), k); });
  }
  if (is_sparse(op, Role::kSideB)) {
    const std::vector<uint8_t> indices = indices_in(factors.side_b, memories);
    for (int64_t col = 0; col < op.out().cols; ++col)
      expand(groups, &indices[col], factors.side_b.cols,
             [&](int64_t k) { return term(&b(k / kTerms, col), k); });
  }
}

template <class Value>
void CubeOperands<Value>::unpack(const Op& op, const Factors& factors, const Memories& memories,
                                 const BlockScales& scales) {
  const int64_t depth = depth_of(op);
  m_ = op.out().rows;
  panels_ = ceil_div(op.out().cols, 16);
  // One more line of the host's cache keeps the rows, and the panels, out of one of its sets.
  a_pitch_ = round_up(depth, 64) / kTerms + 16;
  b_pitch_ = 16 * (round_up(depth, 64) / kTerms + 1);
  a_.resize(m_ * a_pitch_);
  b_.resize(panels_ * b_pitch_);
  const Tile left = factors.a.with_extents(m_, factors.a.cols);
  const ValueGrid<Value> to_a{a_.data(), a_pitch_, 16 / kTerms};
  const ValueGrid<Value> to_b{b_.data(), 16, b_pitch_};
  if constexpr (std::is_same_v<Value, int32_t>) {
    pair_columns(grid_of(left, memories), to_a);
    pair_rows(grid_of(factors.b, memories), to_b);
  } else if constexpr (std::is_same_v<Value, float>) {
    widen(grid_of(left, memories), to_a, {.of_a = scales.of_a});
    widen(grid_of(factors.b, memories), to_b, {.of_b = scales.of_b});
  } else {
    widen(grid_of(left, memories), to_a);
    widen(grid_of(factors.b, memories), to_b);
  }
  expand_sparse(op, factors, memories);
  if constexpr (std::is_same_v<Value, int32_t>) {
    // The last pair of an odd depth has only one term.
    for (int64_t row = 0; row < m_ && depth % 2 != 0; ++row) *term(&a(row, depth / 2), depth) = 0;
  } else if (const auto mode = op.word<Hf32>(Attr::kHf32); mode != Hf32::kOff) {
    for (auto* values : {&a_, &b_}) {
      for (Value& value : *values)
        value = round_hf32(static_cast<float>(value), memories.core->hf32_mantissa_bits, mode);
    }
  }
}

template class CubeOperands<float>;
template class CubeOperands<double>;
template class CubeOperands<int32_t>;

}  // namespace cubesim
