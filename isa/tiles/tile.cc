#include "isa/tiles/tile.h"

#include <algorithm>
#include <bit>
#include <cctype>

namespace cubesim {
namespace {

int64_t pad_to(int64_t value, int64_t power_of_two) { return (value + power_of_two - 1) & -power_of_two; }

int64_t inner_unit(const Tile& tile) {
  if (is_fractal(tile.layout)) return line_elements(tile.space, tile.type);
  // Rows in a buffer start on a 32-byte line, and rows in GM on a byte.
  return std::max(1, (tile.space == Space::kGm ? 8 : 256) >> std::countr_zero<unsigned>(bits_of(tile.type)));
}

int64_t outer_unit(const Tile& tile) { return is_fractal(tile.layout) ? kFractalLines : 1; }
int64_t row_unit(const Tile& tile) { return by_column(tile.layout) ? inner_unit(tile) : outer_unit(tile); }
int64_t col_unit(const Tile& tile) { return by_column(tile.layout) ? outer_unit(tile) : inner_unit(tile); }

}  // namespace

std::string title_of(Space space) {
  if (space == Space::kScaleA) return "A's scale store";
  if (space == Space::kScaleB) return "B's scale store";
  if (space == Space::kIndex) return "the index store";
  std::string title = name_of(space);
  for (char& letter : title) letter = static_cast<char>(std::toupper(letter));
  return title;
}

int64_t Tile::padded_rows() const { return pad_to(box_rows, row_unit(*this)); }
int64_t Tile::padded_cols() const { return pad_to(box_cols, col_unit(*this)); }
Bytes Tile::box_size() const { return packed_size(type, padded_rows() * padded_cols()); }

Tile Tile::whole_lines() const {
  const Tile grown = whole_fractals();
  return by_column(layout) ? with_extents(grown.rows, cols) : with_extents(rows, grown.cols);
}

Tile Tile::whole_fractals() const {
  return with_extents(pad_to(row + rows, row_unit(*this)) - row, pad_to(col + cols, col_unit(*this)) - col);
}

Tile Tile::transpose() const {
  Tile tile = *this;
  tile.layout = transposed(layout);
  std::swap(tile.box_rows, tile.box_cols);
  std::swap(tile.row, tile.col);
  std::swap(tile.rows, tile.cols);
  return tile;
}

bool has_sane_fields(const Tile& tile) {
  const int64_t extents = tile.box_rows | tile.box_cols | tile.row | tile.col | tile.rows | tile.cols;
  const int64_t strides = tile.pitch | tile.step;
  if ((extents | strides | tile.address) < 0 || (extents | strides | tile.address) > kMaxElements)
    return false;
  if ((extents | strides) < (1 << 22)) return true;
  const auto real = [](int64_t value) { return static_cast<double>(value) + 64; };
  const double rows = real(std::max(tile.box_rows, tile.row + tile.rows));
  const double cols = real(std::max(tile.box_cols, tile.col + tile.cols));
  const bool swapped = by_column(tile.layout);
  const double pitch = real(tile.pitch) * (is_fractal(tile.layout) ? rows + cols : (swapped ? cols : rows));
  return rows * cols + pitch + real(tile.step) * (swapped ? rows : cols) < 0x1p54;
}

Geometry::Geometry(const Tile& tile)
    : by_column_(by_column(tile.layout)),
      fractal_(is_fractal(tile.layout)),
      bits_(bits_of(tile.type)),
      shift_(std::countr_zero<uint64_t>(line_elements(tile.space, tile.type))),
      base_(tile.space == Space::kGm ? tile.address : tile.address * 8 >> std::countr_zero<unsigned>(bits_)),
      outer0_(by_column_ ? tile.col : tile.row),
      inner0_(by_column_ ? tile.row : tile.col),
      outers_(by_column_ ? tile.cols : tile.rows),
      inners_(by_column_ ? tile.rows : tile.cols),
      step_(tile.step) {
  const auto pitch_or = [&](int64_t packed) { return tile.pitch != 0 ? tile.pitch : packed; };
  const int64_t box_inner = pad_to(by_column_ ? tile.box_rows : tile.box_cols, inner_unit(tile));
  line_stride_ = fractal_ ? width() : pitch_or(box_inner);
  group_stride_ = kFractalLines * line_stride_;
  strip_stride_ = width() * step_;
  if (fractals_follow_lines(tile.layout)) {
    group_stride_ = kFractalLines * pitch_or(box_inner);
    strip_stride_ = kFractalLines * width();
  } else if (fractal_) {
    strip_stride_ = width() * pitch_or(pad_to(by_column_ ? tile.box_cols : tile.box_rows, kFractalLines));
  }
}

}  // namespace cubesim
