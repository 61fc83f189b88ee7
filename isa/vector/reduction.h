// Folds a tile's rows or its columns. The order is fixed, and each step rounds to the elements' type. The
// destination is apart from the source.
#pragma once

#include "isa/vector/elementwise.h"

namespace cubesim {

// `identity` is one element of the type, which leaves any other as it is.
struct Fold {
  LaneKernels kernels;
  Lines identity;
};

// Each row into one repeat of 256 bytes, in order, and that by neighbouring pairs.
void fold_rows(const Fold& fold, const Lines& from, Extents extents, const Lines& out);
// Row by row, or by neighbouring pairs of rows.
void fold_columns(const Fold& fold, bool as_tree, const Lines& from, Extents extents, const Lines& out);

// The position in each row of the first extreme, or of the first NaN.
enum class Extreme : uint8_t { kLargest, kSmallest };
void find_extremes(Extreme extreme, const Lines& from, Extents extents, const Lines& out);

}  // namespace cubesim
