// TLOAD: from GM into L1 or UB.
#pragma once

#include "pto/detail/events.h"
#include "pto/detail/windows.h"

namespace pto {
namespace lowering {

inline void load(const Operand& from, const Operand& to) {
  issue("load", {{"out", to}, {"a", from}, {"rows", from.rows}, {"cols", from.cols}});
}

// A load into UB writes whole blocks of 32 bytes. This is what it writes beyond its lines' ends, if anything.
inline Operand rest_of_last_blocks(const Operand& from, Operand to) {
  const bool columns = by_column(to.layout);
  const int64_t length = columns ? from.rows : from.cols;
  const int64_t block = line_of(to.type);
  if (is_fractal(to.layout) || bits_of(to.type) < 8 || length % block == 0) return {};
  int64_t& width = columns ? to.rows : to.cols;
  to.pitch = round_up(width, block);
  width = round_up(length, block);
  (columns ? to.cols : to.rows) = columns ? to.col + from.cols : to.row + from.rows;
  (columns ? to.row : to.col) = length;
  return to;
}

inline void load_into_ub(const Window& window, const Handle& tile) {
  const auto load_part = [&](const Operand& from, const Operand& to) {
    issue("load", {{"out", to},
                   {"a", from},
                   {"rows", from.rows},
                   {"cols", from.cols},
                   tile.pad == PadValue::Null ? Field("scratch", rest_of_last_blocks(from, to))
                                              : Field("pad", pad_word(tile.pad))});
  };
  if (window.layout == Layout::NZ) return move_strips(window, tile, load_part);
  move_plain_tile(window, tile, load_part);
}

// The view gives the number of lines. Their length is the view's on A2, and the valid one on A5.
inline void load_as_fractals(const Window& window, const Handle& tile) {
  const bool columns = window.layout == Layout::DN;
  const int across = columns ? 4 : 3, along = columns ? 3 : 4;
  const int64_t length = kOnA5 ? (columns ? tile.rows : tile.cols) : window.shape[along];
  expect_one_matrix(window, 3);
  expect_dense_lines(window.stride[along], length);
  move_lines(window, columns, 0, window.shape[across], length, window.stride[across], tile.box, 0, load);
}

// MX scales, whose last axis is a pair of groups of K.
inline Operand scales_in(const Window& window) {
  using Order = cxx::Layout;
  const int64_t* shape = window.shape;
  const int64_t* stride = window.stride;
  switch (window.layout) {
    case Layout::MX_A_ND: return window.box(Order::kNd, shape[2], shape[3] * 2, stride[2]);
    case Layout::MX_A_DN: return window.box(Order::kNz, shape[3], shape[2] * 2, stride[2] / 2);
    case Layout::MX_A_ZZ: return window.box(Order::kZz, shape[1] * 16, shape[2] * 2, stride[1] / 16);
    case Layout::MX_B_ND: return window.box(Order::kZn, shape[2] * 2, shape[3], stride[2] / 2);
    case Layout::MX_B_DN: return window.box(Order::kDn, shape[3] * 2, shape[2], stride[2]);
    default: return window.box(Order::kNn, shape[2] * 2, shape[1] * 16, stride[1] / 16);
  }
}

inline void load_into_l1(const Window& window, const Handle& tile) {
  if (window.layout == Layout::NZ) return move_strips(window, tile, load);
  if (window.layout > Layout::SCALE) return load(scales_in(window), tile.box);
  if (is_fractal(tile.box.layout)) return load_as_fractals(window, tile);
  move_plain_tile(window, tile, load);
}

constexpr bool can_load(Layout view, const Operand& box) {
  using Order = cxx::Layout;
  const bool in_l1 = box.space == Space::kL1;
  const bool plain = !is_fractal(box.layout);
  switch (view) {
    case Layout::ND: return plain || (in_l1 && box.layout == Order::kNz);
    case Layout::DN: return plain || (in_l1 && (box.layout == Order::kZn || box.layout == Order::kNz));
    case Layout::NZ: return box.layout == Order::kNz;
    case Layout::SCALE: return false;
    default: return in_l1 && (plain || box.layout == (view < Layout::MX_B_ND ? Order::kZz : Order::kNn));
  }
}

}  // namespace lowering

template <class TileT, class View, class... Events>
lowering::After<Events...> TLOAD(TileT& tile, View& view, Events&... events) {
  using namespace lowering;
  static_assert(TileT::Loc == TileType::Vec || TileT::Loc == TileType::Mat,
                "TLOAD fills a Vec or a Mat tile");
  static_assert(
      can_load(View::layout, TileT::kBox),
      "No TLOAD goes between these layouts. Give the view the tile's, or load ND into an NZ Mat tile, "
      "and DN into a ZN one");
  (events.Wait(), ...);
  if constexpr (TileT::Loc == TileType::Vec && cxx::kOnVector) {
    load_into_ub(window_of<typename TileT::DType>(view), handle_of(tile));
    if constexpr (!std::is_const_v<TileT>) tile.loaded_cols_ = tile.ColMaskInternal;
  } else if constexpr (TileT::Loc == TileType::Mat && cxx::kOnCube) {
    load_into_l1(window_of<typename TileT::DType>(view), handle_of(tile));
  }
  return {};
}

}  // namespace pto
