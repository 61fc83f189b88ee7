// The part of GM that a transfer takes from a view.
#pragma once

#include "pto/detail/tiles.h"

namespace pto::lowering {

// A view as an instruction sees it.
struct Window {
  int64_t pointer;
  Type type;
  Layout layout;
  int64_t shape[kRank], stride[kRank];

  // The box that starts `offset` elements on.
  Operand box(cxx::Layout order, int64_t rows, int64_t cols, int64_t pitch, int64_t offset = 0) const {
    const int64_t start = offset == 0 ? pointer : pointer + offset * bits_of(type) / 8;
    return {Space::kGm, type, order, start, rows, cols, 0, 0, pitch};
  }
};

// `T` is the type that the elements are taken for.
template <class T, class View>
Window window_of(const View& view) {
  static_assert(is_global_data_v<std::remove_cv_t<View>>, "This takes a GlobalTensor");
  static_assert(sizeof(T) == sizeof(typename View::DType),
                "This transfer does not convert; give the tile and the GlobalTensor elements of one size");
  Window window{reinterpret_cast<int64_t>(view.data()), cxx::type_of<T>, View::layout};
  for (int axis = 0; axis < kRank; ++axis) {
    const int64_t extent = View::staticShape[axis], stride = View::staticStride[axis];
    window.shape[axis] = extent == DYNAMIC ? view.shape_.shape[axis] : extent;
    window.stride[axis] = stride == DYNAMIC ? view.stride_.stride[axis] : stride;
  }
  return window;
}

inline void expect_one_matrix(const Window& window, int leading_axes) {
  for (int axis = 0; axis < leading_axes; ++axis) {
    if (window.shape[axis] == 1) continue;
    check(false, Severity::kWarning, "shape",
          "The view has %ld matrices on axis %d, and this transfer moves one. Loop over them.",
          window.shape[axis], axis);
  }
}

// The stride along a line, which is a row, or a column for DN.
inline void expect_dense_lines(int64_t stride, int64_t length) {
  if (stride == 1 || length < 2) return;
  check(false, Severity::kWarning, "chip",
        "The view's stride along a line is %ld, but a transfer never reads it, and takes it as 1. Keep each "
        "line's elements side by side, or state the other Layout.",
        stride);
}

// Calls move(in_gm, in_tile) for `lines` lines of `length` elements, which land from the tile's line `first`
// on.
template <class Move>
void move_lines(const Window& window, bool columns, int64_t offset, int64_t lines, int64_t length,
                int64_t pitch, Operand box, int64_t first, const Move& move) {
  // A pitch of 0 means dense to an instruction, so repeated lines go one by one.
  if (pitch == 0 && lines > 1) {
    for (int64_t line = 0; line < lines; ++line)
      move_lines(window, columns, offset, 1, length, 0, box, first + line, move);
    return;
  }
  (columns ? box.col : box.row) = first;
  // Lines past a plain box are really moved.
  if (box.layout == (columns ? cxx::Layout::kDn : cxx::Layout::kNd)) {
    int64_t& box_lines = columns ? box.cols : box.rows;
    box_lines = larger(box_lines, first + lines);
  }
  move(columns ? window.box(cxx::Layout::kDn, length, lines, pitch, offset)
               : window.box(cxx::Layout::kNd, lines, length, pitch, offset),
       box);
}

// The axes that count a view's lines, without those of extent 1, and with dense neighbours merged.
struct LineAxes {
  int count = 0;
  int64_t extent[kRank - 1] = {}, stride[kRank - 1] = {};

  LineAxes(const Window& window, bool columns) {
    for (const int axis : {0, 1, 2, columns ? 4 : 3}) {
      if (window.shape[axis] == 1) continue;
      const bool merges = count > 0 && stride[count - 1] == window.shape[axis] * window.stride[axis];
      if (!merges) extent[count++] = 1;
      extent[count - 1] *= window.shape[axis];
      stride[count - 1] = window.stride[axis];
    }
    if (count == 0) extent[count++] = 1;
  }
};

// A single row or column lies in GM the same way under either layout.
inline bool moves_columns(const Window& window, const Operand& box) {
  if (box.layout == cxx::Layout::kDn && box.cols == 1 && window.stride[3] == 1) return true;
  if (box.layout == cxx::Layout::kNd && box.rows == 1 && window.stride[4] == 1) return false;
  const bool columns = window.layout == Layout::DN;
  check(columns == by_column(box.layout) || box.rows == 1 || box.cols == 1, Severity::kWarning, "chip",
        "A transfer does not transpose. Pair an ND view with a RowMajor tile, and DN with ColMajor.");
  return columns;
}

// Between GM and a tile with no fractals: the view's number of lines, each of the tile's valid length.
template <class Move>
void move_plain_tile(const Window& window, const Handle& tile, const Move& move) {
  const bool columns = moves_columns(window, tile.box);
  const int64_t length = columns ? tile.rows : tile.cols;
  const int64_t view_length = window.shape[columns ? 3 : 4];
  expect_dense_lines(window.stride[columns ? 3 : 4], length);
  const LineAxes axes(window, columns);
  const int last = axes.count - 1;
  const int64_t lines = axes.extent[last];
  int64_t pitch = axes.stride[last];
  if (!kOnA5 && length != view_length && lines > 1 && length > 0) {
    check(false, Severity::kWarning, "shape",
          "The view's lines have %ld elements and the tile has %ld valid ones, so the chip misplaces every "
          "line "
          "after the first. Make the two equal.",
          view_length, length);
    pitch += length - view_length;
  }
  int64_t matrices = 1;
  for (int axis = 0; axis < last; ++axis) matrices *= axes.extent[axis];
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    int64_t offset = 0;
    for (int64_t axis = last - 1, rest = matrix; axis >= 0; rest /= axes.extent[axis--])
      offset += rest % axes.extent[axis] * axes.stride[axis];
    move_lines(window, columns, offset, lines, length, pitch, tile.box, matrix * lines, move);
  }
}

inline void expect_dense_fractals(const Window& window, int64_t line) {
  const int64_t* stride = window.stride;
  check(window.shape[3] == FRACTAL_NZ_ROW && window.shape[4] == line && stride[1] % line == 0 &&
            stride[2] == FRACTAL_NZ_ROW * line && stride[3] == line && stride[4] == 1,
        Severity::kWarning, "chip",
        "An NZ transfer takes dense fractals of 16 x %ld, whatever the view says. End its shape with 16, %ld "
        "and its strides with %ld, %ld, 1.",
        line, line, FRACTAL_NZ_ROW * line, line);
}

// Between an NZ view and an NZ tile: the view's strips, each of the tile's valid rows.
template <class Move>
void move_strips(const Window& window, const Handle& tile, const Move& move) {
  const int64_t line = line_of(window.type);
  const int64_t cols = window.shape[1] * line;
  expect_dense_fractals(window, line);
  for (int64_t batch = 0; batch < window.shape[0]; ++batch) {
    move(window.box(cxx::Layout::kNz, tile.rows, cols, window.stride[1] / line, batch * window.stride[0]),
         tile.box.at(0, batch * cols));
  }
}

}  // namespace pto::lowering
