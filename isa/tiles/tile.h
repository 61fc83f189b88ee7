// Where a tile's elements lie: memory spaces, fractal layouts, and the bytes that a window touches.
#pragma once

#include <array>
#include <string>
#include <utility>

#include "base/enum_array.h"
#include "isa/numbers/dtype.h"

namespace cubesim {

enum class Space : uint8_t { kGm, kL1, kL0a, kL0b, kL0c, kBt, kFb, kScaleA, kScaleB, kIndex, kUb, kNone };
inline constexpr size_t kSpaces = static_cast<size_t>(Space::kNone);
inline const std::vector<std::string> kSpaceNames = {"gm", "l1",      "l0a",     "l0b",   "l0c", "bt",
                                                     "fb", "scale_a", "scale_b", "index", "ub"};
inline const std::string& name_of(Space space) { return kSpaceNames[static_cast<size_t>(space)]; }
// As the manual writes it: "L0A".
std::string title_of(Space space);
template <class Value>
using PerSpace = EnumArray<Space, Value, kSpaces>;
// Every space but GM.
inline constexpr std::array kLocalSpaces = {Space::kL1,    Space::kL0a, Space::kL0b,    Space::kL0c,
                                            Space::kBt,    Space::kFb,  Space::kScaleA, Space::kScaleB,
                                            Space::kIndex, Space::kUb};

// Each pair is one arrangement and its transpose. kNative is whichever the chip uses in that space.
enum class Layout : uint8_t { kNd, kDn, kNz, kZn, kZz, kNn, kNative };
inline const std::vector<std::string> kLayoutNames = {"nd", "dn", "nz", "zn", "zz", "nn"};
inline const std::string& name_of(Layout layout) { return kLayoutNames[static_cast<size_t>(layout)]; }
constexpr bool by_column(Layout layout) {
  return layout == Layout::kDn || layout == Layout::kZn || layout == Layout::kNn;
}
constexpr bool is_fractal(Layout layout) { return layout != Layout::kNd && layout != Layout::kDn; }
// Whether the next fractal in memory continues the same lines, rather than starting further ones.
constexpr bool fractals_follow_lines(Layout layout) { return layout == Layout::kZz || layout == Layout::kNn; }
constexpr Layout transposed(Layout layout) {
  switch (layout) {
    case Layout::kNd: return Layout::kDn;
    case Layout::kDn: return Layout::kNd;
    case Layout::kNz: return Layout::kZn;
    case Layout::kZn: return Layout::kNz;
    case Layout::kZz: return Layout::kNn;
    case Layout::kNn: return Layout::kZz;
    case Layout::kNative: break;
  }
  return layout;
}

inline constexpr int64_t kFractalLines = 16;
inline constexpr int64_t kMxBlock = 32;    // elements of K that share a scale
inline constexpr int64_t kMxGranule = 64;  // an MX product pads K to this

// The elements in one line of a fractal (the manual's C0). Always a power of two.
constexpr int64_t line_elements(Space space, DType type) {
  if (space == Space::kL0c || type == DType::kU4) return 16;
  return type == DType::kE8m0 ? 2 : 256 >> __builtin_ctz(bits_of(type));
}

// Equally spaced runs of bytes.
struct Runs {
  int64_t start = 0, length = 0, stride = 0, count = 0;
  int64_t end() const { return start + (count - 1) * stride + length; }
};

// The window [row, row + rows) x [col, col + cols) of a box of box_rows x box_cols elements.
struct Tile {
  Space space = Space::kNone;
  DType type = DType::kF32;
  Layout layout = Layout::kNd;
  int32_t argument = 0;  // in GM: which of the launch's buffers
  int64_t address = 0;   // of the box: bytes in a buffer, elements in a GM argument
  int64_t box_rows = 0, box_cols = 0;
  int64_t row = 0, col = 0;
  int64_t rows = 0, cols = 0;
  int64_t pitch = 0;  // ND: elements from row to row. NZ: lines in a column of fractals. 0 packs the box.
  int64_t step = 1;   // ND: elements from column to column
  int64_t owner = 0;  // in UB, for the cube core: which of its vector cores has it

  bool operator==(const Tile&) const = default;
  explicit operator bool() const { return space != Space::kNone; }
  bool empty() const { return rows <= 0 || cols <= 0; }
  Bytes size() const { return packed_size(type, rows * cols); }
  // The box's extents, padded as the layout pads them.
  int64_t padded_rows() const;
  int64_t padded_cols() const;
  Bytes box_size() const;
  Tile with_extents(int64_t new_rows, int64_t new_cols) const {
    Tile tile = *this;
    tile.rows = new_rows;
    tile.cols = new_cols;
    return tile;
  }
  // The window grown to whole lines, or to whole fractals, within the padded box.
  Tile whole_lines() const;
  Tile whole_fractals() const;
  Tile transpose() const;
};

// Whether the tile's fields are small enough that its addresses can be worked out.
bool has_sane_fields(const Tile& tile);

// A tile's addressing. Lines run along the inner axis: the columns, or the rows if by_column.
class Geometry {
 public:
  explicit Geometry(const Tile& tile);

  // Element offsets from the start of the buffer are line_offset + inner_offset, both within the window.
  int64_t line_offset(int64_t outer) const {
    const int64_t line = outer0_ + outer;
    return base_ + (line >> 4) * group_stride_ + (line & 15) * line_stride_;
  }
  int64_t inner_offset(int64_t inner) const {
    const int64_t place = inner0_ + inner;
    return (place >> shift_) * strip_stride_ + (place & (width() - 1)) * step_;
  }
  int64_t offset(int64_t row, int64_t col) const {
    return by_column_ ? line_offset(col) + inner_offset(row) : line_offset(row) + inner_offset(col);
  }
  // How many elements from `inner` on lie side by side.
  int64_t contiguous(int64_t inner) const {
    if (step_ != 1) return 1;
    return fractal_ ? std::min(inners_ - inner, width() - ((inner0_ + inner) & (width() - 1)))
                    : inners_ - inner;
  }

  int64_t width() const { return int64_t{1} << shift_; }
  int64_t outers() const { return outers_; }
  int64_t inners() const { return inners_; }
  int64_t line_stride() const { return line_stride_; }
  int64_t group_stride() const { return group_stride_; }  // from any line to the one kFractalLines after it
  int64_t strip_stride() const { return strip_stride_; }
  int64_t first_byte() const { return (line_offset(0) + inner_offset(0)) * bits_ >> 3; }
  int64_t end_byte() const {
    return ((line_offset(outers_ - 1) + inner_offset(inners_ - 1) + 1) * bits_ + 7) >> 3;
  }

  // Calls visit(Runs) for all of the window's bytes. A row with a step counts from end to end.
  template <class Visit>
  void for_each_runs(Visit&& visit) const {
    if (outers_ <= 0 || inners_ <= 0) return;
    if (!fractal_)
      return visit(runs(line_offset(0) + inner_offset(0), (inners_ - 1) * step_ + 1, line_stride_, outers_));
    if (group_stride_ == kFractalLines * line_stride_) return visit_lines(0, outers_, visit);
    if (((outer0_ | outers_) & 15) == 0 && ((inner0_ | inners_) & (width() - 1)) == 0) {
      return visit(
          runs(line_offset(0) + inner_offset(0), inners_ * kFractalLines, group_stride_, outers_ >> 4));
    }
    for (int64_t outer = 0, lines = 0; outer < outers_; outer += lines) {
      lines = std::min(outers_ - outer, kFractalLines - ((outer0_ + outer) & 15));
      visit_lines(outer, lines, visit);
    }
  }

 private:
  Runs runs(int64_t start, int64_t length, int64_t stride, int64_t count) const {
    if (length == stride) length *= std::exchange(count, 1);
    const int64_t first = start * bits_ >> 3;
    return {first, (((start + length) * bits_ + 7) >> 3) - first, stride * bits_ >> 3, count};
  }

  template <class Visit>
  void visit_lines(int64_t outer, int64_t lines, Visit& visit) const {
    for (int64_t inner = 0; inner < inners_;) {
      const int64_t start = line_offset(outer) + inner_offset(inner);
      const int64_t piece = contiguous(inner);
      const int64_t strips = piece == width() ? (inners_ - inner) >> shift_ : 0;
      visit(strips > 0 ? runs(start, lines * width(), strip_stride_, strips)
                       : runs(start, piece, width(), lines));
      inner += strips > 0 ? strips * width() : piece;
    }
  }

  bool by_column_, fractal_;
  int bits_, shift_;
  int64_t base_, outer0_, inner0_, outers_, inners_, step_;
  int64_t line_stride_, group_stride_, strip_stride_;
};

// Copies the window of `from` into the window of `to`, whatever their layouts. They have one type and size.
void copy_tile(uint8_t* to_bytes, const Tile& to, const uint8_t* from_bytes, const Tile& from);
// Between a window and row-major host elements, where a 4-bit element has a byte of its own.
void gather_tile(uint8_t* elements, const uint8_t* bytes, const Tile& tile);
void scatter_tile(uint8_t* bytes, const Tile& tile, const uint8_t* elements);
void fill_tile(uint8_t* bytes, const Tile& tile, uint64_t code);

}  // namespace cubesim
