#include "isa/arithmetic/cube_operands.h"

#include <algorithm>

#include "isa/numbers/convert.h"
#include "isa/tiles/transpose.h"

namespace cubesim {
namespace {

constexpr int64_t kLargestFractal = 1024;  // elements, of 4 bits

template <class Real>
void decode_packed(DType type, const uint8_t* bytes, int64_t count, Real* values) {
  if (bits_of(type) != 4) return decode_run(type, bytes, count, values);
  static thread_local std::pair<DType, std::array<std::array<Real, 2>, 256>> pairs{DType::kF32, {}};
  if (std::exchange(pairs.first, type) != type) {
    for (int byte = 0; byte < 256; ++byte)
      pairs.second[byte] = {value_table(type)[byte & 15], value_table(type)[byte >> 4]};
  }
  const auto* table = pairs.second.data();
  for (int64_t i = 0; i < ceil_div(count, 2); ++i)
    std::memcpy(values + 2 * i, table + bytes[i], 2 * sizeof(Real));
}

std::vector<uint8_t> indices_in(const Tile& tile, const Memories& memories) {
  std::vector<uint8_t> indices(tile.rows * tile.cols);
  gather_tile(indices.data(), memories.of(tile), tile);
  return indices;
}

// Spreads the two kept values of each four along k, backwards so that it can work in place.
template <class At>
void expand(int64_t groups, const uint8_t* indices, int64_t index_stride, At&& at) {
  for (int64_t group = groups - 1; group >= 0; --group) {
    const int code = indices[group * index_stride];
    const auto first = at(2 * group);
    const auto second = at(2 * group + 1);
    for (int64_t i = 0; i < 4; ++i) at(4 * group + i) = 0;
    at(4 * group + (code & 3)) += first;
    at(4 * group + std::min(1 + (code >> 2), 3)) += second;
  }
}

}  // namespace

template <class Real>
void CubeOperands<Real>::unpack_a(const Tile& tile, const uint8_t* bytes) {
  if (tile.layout == Layout::kNd) return decode_packed(tile.type, bytes + tile.address, tile.cols, a_row(0));
  const Geometry geometry(tile);
  const int64_t width = geometry.width();
  alignas(64) std::array<Real, kLargestFractal> fractal;
  for (int64_t row = 0; row < m_; row += kFractalLines) {
    const int64_t lines = std::min(kFractalLines, m_ - row);
    for (int64_t k = 0; k < tile.cols; k += width) {
      decode_packed(tile.type, bytes + geometry.offset(row, k) * bits_of(tile.type) / 8, lines * width,
                    fractal.data());
      // Every width is a multiple of four, and a copy of constant size needs no call.
      for (int64_t i = 0; i < width; i += 4) {
        Real* to = a_row(row) + k + i;
        const int64_t pitch = a_pitch_;
        for (int64_t line = 0; line < lines; ++line)
          std::memcpy(to + line * pitch, &fractal[line * width + i], 4 * sizeof(Real));
      }
    }
  }
}

template <class Real>
void CubeOperands<Real>::unpack_b(const Tile& tile, const uint8_t* bytes) {
  constexpr auto kSide = static_cast<int64_t>(Square<Real>::kSide);
  const Geometry geometry(tile);
  const int64_t width = geometry.width();
  alignas(64) std::array<Real, kLargestFractal> fractal;
  for (int64_t panel = 0; panel < panels_; ++panel) {
    for (int64_t k = 0; k < tile.rows; k += width) {
      decode_packed(tile.type, bytes + geometry.offset(k, 16 * panel) * bits_of(tile.type) / 8, 16 * width,
                    fractal.data());
      Real* to = b_line(panel, k);
      for (int64_t inner = 0; inner < width; inner += kSide) {
        for (int64_t line = 0; line < 16; line += kSide) {
          Square<Real> square;
          for (int64_t i = 0; i < kSide; ++i) square.load(i, &fractal[(line + i) * width + inner]);
          square.transpose();
          for (int64_t i = 0; i < kSide; ++i) square.store(i, to + 16 * (inner + i) + line);
        }
      }
    }
  }
}

template <class Real>
void CubeOperands<Real>::unpack(const Op& op, const Memories& memories) {
  const int64_t depth = round_up(depth_of(op), 64);
  m_ = op.out().rows;
  panels_ = ceil_div(op.out().cols, 16);
  a_pitch_ = depth + 16;  // keeps the rows out of one set of the host's cache
  b_pitch_ = 16 * depth;
  a_.resize(m_ * a_pitch_);
  b_.resize(panels_ * b_pitch_);
  unpack_a(op.a(), memories.of(op.a()));
  unpack_b(op.b(), memories.of(op.b()));

  const int64_t groups = ceil_div(depth_of(op), 4);
  if (is_sparse(op, Role::kSideA)) {
    const Tile& tile = op.tile(Role::kSideA);
    const std::vector<uint8_t> indices = indices_in(tile, memories);
    for (int64_t row = 0; row < m_; ++row)
      expand(groups, &indices[row * tile.cols], 1, [&](int64_t k) -> Real& { return a_row(row)[k]; });
  }
  if (is_sparse(op, Role::kSideB)) {
    const Tile& tile = op.tile(Role::kSideB);
    const std::vector<uint8_t> indices = indices_in(tile, memories);
    for (int64_t col = 0; col < op.out().cols; ++col)
      expand(groups, &indices[col], tile.cols,
             [&](int64_t k) -> Real& { return b_line(col / 16, k)[col % 16]; });
  }
  if (const auto mode = op.word<Hf32>(Attr::kHf32); mode != Hf32::kOff) {
    for (auto* values : {&a_, &b_}) {
      for (Real& value : *values)
        value = round_hf32(static_cast<float>(value), memories.core->hf32_mantissa_bits, mode);
    }
  }
}

template class CubeOperands<float>;
template class CubeOperands<double>;

}  // namespace cubesim
