// Tiles. One is a handle, an address and a valid extent, and owns nothing.
#pragma once

#include "pto/detail/views.h"

namespace pto {
namespace lowering {

// The address of a tile that has none. It stays out of every buffer if a kernel adds an offset to it.
inline constexpr int64_t kUnplaced = int64_t{1} << 60;

// A tile as an instruction sees it.
struct Handle {
  Operand box;
  int64_t rows, cols;  // the valid ones
  PadValue pad;
  bool compact, k_aligned;
};

constexpr Space space_of(TileType place) {
  constexpr Space kSpaces[] = {Space::kUb, Space::kL1, Space::kL0a,    Space::kL0b,    Space::kL0c,
                               Space::kBt, Space::kFb, Space::kScaleA, Space::kScaleB, Space::kNone};
  return kSpaces[static_cast<int>(place)];
}

// Each L0 buffer has one layout, whatever a tile says.
constexpr cxx::Layout layout_of(TileType place, BLayout outer, SLayout inner, int elements) {
  using cxx::Layout;
  if (place == TileType::Left) return kOnA5 ? Layout::kNz : Layout::kZz;
  if (place == TileType::Right) return Layout::kZn;
  if (place == TileType::Acc) return Layout::kNz;
  const bool by_columns = outer == BLayout::ColMajor;
  if (inner == SLayout::NoneBox) return by_columns && elements > 1 ? Layout::kDn : Layout::kNd;
  if (inner == SLayout::RowMajor) return by_columns ? Layout::kNz : Layout::kZz;
  return by_columns ? Layout::kNn : Layout::kZn;
}

constexpr bool is_fractal(cxx::Layout layout) {
  return layout != cxx::Layout::kNd && layout != cxx::Layout::kDn;
}
constexpr bool by_column(cxx::Layout layout) {
  return layout == cxx::Layout::kDn || layout == cxx::Layout::kZn || layout == cxx::Layout::kNn;
}

// A kernel may name the other kind of core's tiles, and then does nothing with them.
constexpr bool is_here(Space space) { return (space == Space::kUb) == cxx::kOnVector; }

// A line has whole blocks of 32 bytes, and in the cube's buffers a fractal has 16 lines.
constexpr bool is_whole(const Operand& box) {
  if (box.type == Type::kE8m0) return true;
  const int64_t length = by_column(box.layout) ? box.rows : box.cols;
  const int64_t lines = by_column(box.layout) ? box.cols : box.rows;
  const int64_t line = box.space == Space::kL0c ? BLOCK_LEN : smaller(line_of(box.type), BLOCK_BYTE_SIZE);
  const bool any_lines = !is_fractal(box.layout) || box.space == Space::kUb || box.rows == 1;
  return length % line == 0 && (any_lines || lines % FRACTAL_NZ_ROW == 0);
}

[[gnu::cold]] inline void complain_about(const Handle& tile) {
  const Operand& box = tile.box;
  if (!is_here(box.space)) return;
  if (box.address >= kUnplaced)
    cxx::refuse("PTO's auto mode, and this uses a tile that has no address; give it one with TASSIGN");
  check(tile.rows <= box.rows && tile.cols <= box.cols, Severity::kWarning, "shape",
        "A tile's valid shape, %ldx%ld, is larger than its box, %ldx%ld. Enlarge the box.", tile.rows,
        tile.cols, box.rows, box.cols);
  check(
      is_whole(box), Severity::kWarning, "chip",
      "A tile's box, %ldx%ld, is not whole %s, and PTO-ISA rejects it. Enlarge it, and keep its valid shape.",
      box.rows, box.cols, is_fractal(box.layout) ? "fractals" : "lines of 32 bytes");
}

template <class TileT>
Handle handle_of(const TileT& tile) {
  Handle handle{TileT::kBox,
                tile.RowMaskInternal,
                tile.ColMaskInternal,
                TileT::PadVal,
                TileT::Compact == CompactMode::Normal,
                tile.k_aligned_};
  handle.box.address = reinterpret_cast<int64_t>(tile.address_);
  constexpr bool kIsWhole = is_whole(TileT::kBox);
  if (!kIsWhole || handle.box.address >= kUnplaced || handle.rows > TileT::Rows || handle.cols > TileT::Cols)
    complain_about(handle);
  return handle;
}

// The same bytes as a packed box of another size.
inline Operand packed(const Handle& tile, int64_t rows, int64_t cols) {
  const Operand& box = tile.box;
  const bool pads_k = tile.k_aligned && box.type == Type::kF32 && box.layout == cxx::Layout::kZz;
  return {
      box.space, box.type, box.layout, box.address, rows, cols, 0, 0, pads_k ? round_up(cols, BLOCK_LEN) : 0};
}

inline const char* pad_word(PadValue pad) {
  return pad == PadValue::Max ? "max" : (pad == PadValue::Min ? "min" : "zero");
}

// A getter of a valid extent is static if the extent is.
template <class TileT, int kValid>
struct ValidRows {
  static constexpr unsigned GetValidRow() { return kValid; }
};
template <class TileT>
struct ValidRows<TileT, DYNAMIC> {
  unsigned GetValidRow() const { return static_cast<const TileT*>(this)->RowMaskInternal; }
};
template <class TileT, int kValid>
struct ValidCols {
  static constexpr unsigned GetValidCol() { return kValid; }
};
template <class TileT>
struct ValidCols<TileT, DYNAMIC> {
  unsigned GetValidCol() const { return static_cast<const TileT*>(this)->ColMaskInternal; }
};

}  // namespace lowering

#define CUBESIM_THIS_TILE \
  Tile<kLoc, T, kRows, kCols, kOuter, kValidRows, kValidCols, kInner, kFractalBytes, kPad, kCompact>

template <TileType kLoc, class T, int kRows, int kCols, BLayout kOuter = BLayout::RowMajor,
          int kValidRows = kRows, int kValidCols = kCols, SLayout kInner = SLayout::NoneBox,
          int kFractalBytes = TileConfig::fractalABSize, PadValue kPad = PadValue::Null,
          CompactMode kCompact = CompactMode::Null>
struct Tile : lowering::ValidRows<CUBESIM_THIS_TILE, kValidRows>,
              lowering::ValidCols<CUBESIM_THIS_TILE, kValidCols> {
  using DType = T;
  using TileDType = T*;
  static constexpr TileType Loc = kLoc;
  static constexpr int Rows = kRows, Cols = kCols, Numel = kRows * kCols;
  static constexpr int ValidRow = kValidRows, ValidCol = kValidCols;
  static constexpr BLayout BFractal = kOuter;
  static constexpr SLayout SFractal = kInner;
  static constexpr int SFractalSize = kFractalBytes;
  static constexpr PadValue PadVal = kPad;
  static constexpr CompactMode Compact = kCompact;
  static constexpr bool isRowMajor = kOuter == BLayout::RowMajor, isBoxedLayout = kInner != SLayout::NoneBox;
  static constexpr int RowStride = isRowMajor ? kCols : 1, ColStride = isRowMajor ? 1 : kRows;

  Tile() = default;
  Tile(unsigned extent) {
    static_assert((kValidRows == DYNAMIC) != (kValidCols == DYNAMIC),
                  "A tile takes one valid extent only if exactly one is DYNAMIC");
    (kValidRows == DYNAMIC ? RowMaskInternal : ColMaskInternal) = extent;
  }
  Tile(unsigned rows, unsigned cols) { SetValidShape(rows, cols); }

  // Its number is the byte address in the tile's buffer.
  T*& data() { return address_; }
  T* const& data() const { return address_; }

  void SetValidRow(unsigned rows) {
    static_assert(kValidRows == DYNAMIC, "This tile's valid rows are fixed; declare them DYNAMIC");
    RowMaskInternal = rows;
  }
  void SetValidCol(unsigned cols) {
    static_assert(kValidCols == DYNAMIC, "This tile's valid columns are fixed; declare them DYNAMIC");
    ColMaskInternal = cols;
  }
  void SetValidShape(unsigned rows, unsigned cols) {
    SetValidRow(rows);
    SetValidCol(cols);
  }

  T GetValue(uint32_t index) const { return ::cubesim::cxx::read<T>(element(index)); }
  void SetValue(uint32_t index, T value) const { ::cubesim::cxx::write(element(index), value); }

  void SetKAligned(bool aligned) { k_aligned_ = aligned; }
  bool GetKAligned() const { return k_aligned_; }

  unsigned RowMaskInternal = kValidRows == DYNAMIC ? kRows : kValidRows;
  unsigned ColMaskInternal = kValidCols == DYNAMIC ? kCols : kValidCols;

  // The rest is cubesim's own.
  static constexpr lowering::Operand kBox = {
      lowering::space_of(kLoc),
      ::cubesim::cxx::type_of<T>,
      lowering::layout_of(kLoc, kOuter, kInner, Numel),
      /*address=*/0,
      kRows,
      kCols,
      /*row=*/0,
      /*col=*/0,
      /*pitch=*/kCompact == CompactMode::RowPlusOne&& kLoc == TileType::Vec&& isBoxedLayout ? kRows + 1 : 0};
  T* address_ = reinterpret_cast<T*>(lowering::kUnplaced);
  unsigned loaded_cols_ = 0;  // the valid columns when TLOAD last padded the rows' ends
  bool k_aligned_ = false;

 private:
  lowering::Operand element(uint32_t index) const {
    static_assert(kLoc == TileType::Vec, "Only a Vec tile's elements can be read or written one by one");
    lowering::Operand place = lowering::handle_of(*this).box;
    place.address += int64_t{index} * sizeof(T);
    return place;
  }
};

#undef CUBESIM_THIS_TILE

template <class T, class = void>
inline constexpr bool is_tile_data_v = false;
template <class T>
inline constexpr bool is_tile_data_v<T, std::void_t<typename T::TileDType>> = true;

// Declares NAME and NAMECompact.
#define CUBESIM_TILE_ALIASES(NAME, PLACE, OUTER, INNER, FRACTAL)                                     \
  template <class T, int kRows, int kCols, int kValidRows = kRows, int kValidCols = kCols>           \
  using NAME = Tile<TileType::PLACE, T, kRows, kCols, OUTER, kValidRows, kValidCols, SLayout::INNER, \
                    TileConfig::FRACTAL>;                                                            \
  template <class T, int kRows, int kCols, int kValidRows = kRows, int kValidCols = kCols>           \
  using NAME##Compact = Tile<TileType::PLACE, T, kRows, kCols, OUTER, kValidRows, kValidCols,        \
                             SLayout::INNER, TileConfig::FRACTAL, PadValue::Null, CompactMode::Normal>;

CUBESIM_TILE_ALIASES(TileLeft, Left, lowering::kOnA5 ? BLayout::ColMajor : BLayout::RowMajor, RowMajor,
                     fractalABSize)
CUBESIM_TILE_ALIASES(TileRight, Right, BLayout::RowMajor, ColMajor, fractalABSize)
CUBESIM_TILE_ALIASES(TileAcc, Acc, BLayout::ColMajor, RowMajor, fractalCSize)
CUBESIM_TILE_ALIASES(TileLeftScale, ScaleLeft, BLayout::RowMajor, RowMajor, fractalMxSize)
CUBESIM_TILE_ALIASES(TileRightScale, ScaleRight, BLayout::ColMajor, ColMajor, fractalMxSize)
#undef CUBESIM_TILE_ALIASES

template <class Target, class Address>
void TASSIGN(Target& target, Address address) {
  if constexpr (is_tile_data_v<Target>) {
    static_assert(!std::is_pointer_v<Address>, "TASSIGN gives a tile a byte address, which is an integer");
    target.address_ = reinterpret_cast<typename Target::DType*>(static_cast<int64_t>(address));
    target.loaded_cols_ = 0;
  } else {
    target.SetAddr(address);
  }
}
template <size_t kAddress, class TileT>
void TASSIGN(TileT& tile) {
  TASSIGN(tile, kAddress);
}

// The cube finds an operand's MX scales at its address / 16.
template <class T>
uint64_t GetScaleAddr(T* operand) {
  return reinterpret_cast<uint64_t>(operand) / 16;
}

}  // namespace pto
