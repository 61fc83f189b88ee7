// What a name in a .pto function can stand for.
#pragma once

#include <set>
#include <variant>

#include "isa/program/instruction.h"

namespace cubesim::pto {

// A pointer has no axes; a view or a window has some.
struct GmView {
  size_t argument = 0;
  DType type = DType::kF32;
  Expr offset;
  std::vector<Expr> shape, strides;
  std::vector<Expr> origin, limits;  // where a window starts in its view, and that view's shape
  std::optional<Layout> stated;      // by the view's attribute; MX scales are zz or nn
  // What the text shows of the view, from which the assembler infers a layout.
  bool constant = false, unit_row_stride = false, unit_col_stride = false, dense_columns = false;
};

struct TileHandle {
  std::string name;
  Space space = Space::kL1;
  DType type = DType::kF32;
  Layout layout = Layout::kNd;
  int64_t rows = 0, cols = 0;
  Expr valid_rows, valid_cols;  // a variable where the type says '?'
  Expr address;
  int64_t pitch = 0;                  // where it is not the box's own, as in a subview
  int64_t copies = 0;                 // of a multi-tile, which lie end to end
  std::optional<Expr> end_of_parent;  // of a subview: the address after the tile that it lies in
  int pad = 0;
  bool compact = false;
  size_t ordinal = 0;
  size_t depth = 0;                     // the loops and branches around its declaration
  std::set<size_t> storage;             // the ordinals of the planned tiles whose bytes it may name
  const TileHandle* operand = nullptr;  // the L0 tile that an MX scale tile is bound to

  bool is_scale() const { return space == Space::kScaleA || space == Space::kScaleB; }
};

// From its first byte to the end of its box.
Bytes size_of(const TileHandle& tile);

using Value = std::variant<Expr, GmView, TileHandle*>;

}  // namespace cubesim::pto
