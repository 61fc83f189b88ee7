// TFILLPAD: what lies in a tile's box beyond its valid extent.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {
namespace lowering {

// It writes whole lines, so the rest of a last line stays as the load left it.
inline void pad_in_l1(const Handle& to, const Handle& from) {
  check(
      from.box.address == to.box.address && from.rows == to.rows && from.cols == to.cols, Severity::kWarning,
      "chip",
      "TFILLPAD of a Mat tile never reads its source: it only zeroes its destination outside that tile's own "
      "valid shape. Name one tile as both.");
  const int64_t cols = smaller(round_up(to.cols, line_of(to.box.type)), to.box.cols);
  issue("fill", {{"out", to.box.at(0, cols)}, {"rows", to.rows}, {"p", 0}});
  issue("fill", {{"out", to.box.at(to.rows, 0)}, {"p", 0}});
}

inline void pad_window(const Handle& to, int64_t row, int64_t col, int64_t rows, const Handle& from,
                       int64_t kept_rows, int64_t kept_cols) {
  if (rows <= 0 || col >= to.box.cols) return;
  issue("vpad", {{"out", to.box.at(row, col)},
                 {"a", from.box},
                 {"rows", rows},
                 {"a_rows", kept_rows},
                 {"a_cols", kept_cols},
                 {"pad", pad_word(to.pad)}});
}

// In place it touches only the padding, and kernels count on that: they put no flag between it and the load.
inline void pad_in_ub(const Handle& to, const Handle& from, bool in_place, bool ends_are_padded) {
  const int64_t rows = smaller(from.rows, to.rows);
  if (!in_place) return pad_window(to, 0, 0, to.rows, from, rows, from.cols);
  pad_window(to, 0, ends_are_padded ? round_up(from.cols, line_of(to.box.type)) : from.cols, rows, from, 0,
             0);
  pad_window(to, rows, 0, to.rows - rows, from, 0, 0);
}

template <class To, class From>
RecordEvent fill_padding(To& to, From& from, bool in_place) {
  if constexpr (To::Loc == TileType::Mat) {
    static_assert(To::kBox.layout == cxx::Layout::kNz && To::PadVal <= PadValue::Zero,
                  "A Mat tile can be padded only if it is NZ, and only with zeros");
    if constexpr (cxx::kOnCube) pad_in_l1(handle_of(to), handle_of(from));
  } else {
    static_assert(To::PadVal != PadValue::Null, "TFILLPAD's destination needs a PadValue");
    Handle source = vec(from);
    if (sizeof(typename To::DType) == sizeof(typename From::DType)) source.box.type = To::kBox.type;
    pad_in_ub(vec(to), source, in_place, To::PadVal == From::PadVal && from.loaded_cols_ == source.cols);
  }
  return {};
}

}  // namespace lowering

template <class To, class From, class... Events>
lowering::After<Events...> TFILLPAD(To& to, From& from, Events&... events) {
  (events.Wait(), ...);
  return lowering::fill_padding(to, from, false);
}

template <class To, class From, class... Events>
lowering::After<Events...> TFILLPAD_EXPAND(To& to, From& from, Events&... events) {
  return TFILLPAD(to, from, events...);
}

template <class To, class From, class... Events>
lowering::After<Events...> TFILLPAD_INPLACE(To& to, From& from, Events&... events) {
  (events.Wait(), ...);
  const bool same_bytes = static_cast<void*>(to.data()) == from.data() && To::Cols == From::Cols;
  return lowering::fill_padding(to, from, same_bytes);
}

}  // namespace pto
