// A window of GM as one end of a transfer.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

// How the window lies in GM: the layout decides that, and not the strides. Takes the operation's `layout`.
Layout layout_of(Reader& reader, Operation& op, const GmView& window, const TileHandle& tile);

struct Extents {
  Expr rows, cols;
};
// Of an nd or a dn window.
Extents matrix_extents(Reader& reader, const GmView& window);
// These check what the transfer takes for granted, and that it stays inside the view.
Operand matrix_operand(Reader& reader, const GmView& window, Layout layout, const Extents& moved);
// Of the rank-5 form, in fractals of 16 lines of `line` elements.
Operand fractal_operand(Reader& reader, const GmView& window, int64_t line, const Extents& moved);

void require_rank(const GmView& window, size_t rank, std::string_view form);
void expect_inside(Reader& reader, const GmView& window, const std::vector<Expr>& moved);
// The argument must hold at least this many elements.
void declare_span(Reader& reader, size_t argument, const Expr& span);

}  // namespace cubesim::pto
