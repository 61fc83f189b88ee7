// From one tile to another: TMOV, TEXTRACT and TINSERT.
#pragma once

#include "pto/detail/events.h"
#include "pto/detail/fixpipe.h"

namespace pto {
namespace lowering {

inline constexpr int64_t kMxDepth = 64;  // an MX product reads K up to a multiple of this

constexpr bool can_be_scaled(Type type) {
  return type == Type::kE4m3 || type == Type::kE5m2 || type == Type::kE2m1 || type == Type::kE1m2;
}

inline bool transposes(const Operand& from, const Operand& to) {
  return (from.layout == cxx::Layout::kNz && to.space == Space::kL0b) ||
         (from.layout == cxx::Layout::kZn && to.space == Space::kL0a);
}

// The start of an extraction lies on a fractal, or on one of the squares in which a move transposes.
inline void align_start(const Operand& from, const Operand& to, int64_t& row, int64_t& col) {
  const int64_t line = from.type == Type::kE8m0 ? 2 : line_of(from.type);
  const int64_t lines = is_fractal(from.layout) ? FRACTAL_NZ_ROW : 1;
  int64_t row_unit = by_column(from.layout) ? line : lines;
  int64_t col_unit = by_column(from.layout) ? lines : line;
  if (transposes(from, to)) row_unit = col_unit = bits_of(to.type) <= 8 ? 32 : FRACTAL_NZ_ROW;
  if (row % row_unit == 0 && col % col_unit == 0) return;
  check(false, Severity::kWarning, "alignment",
        "TEXTRACT starts at [%ld, %ld], but the chip moves whole fractals%s. Start on a multiple of [%ld, "
        "%ld].",
        row, col, kOnA5 ? ", and rounds the start down" : "", row_unit, col_unit);
  if (!kOnA5) return;
  row -= row % row_unit;
  col -= col % col_unit;
}

// One strip of fractals lies the same way at any pitch, and kernels build larger operands out of such tiles.
inline bool is_one_strip(const Operand& box) {
  if (box.space == Space::kL0b) return box.rows <= line_of(box.type);
  if (box.space != Space::kL0a) return false;
  return box.layout == cxx::Layout::kZz ? box.rows <= FRACTAL_NZ_ROW : box.cols <= line_of(box.type);
}

inline void move(const Operand& to, const Operand& from, int64_t rows, int64_t cols) {
  issue("move",
        {{"out", to}, {"a", from}, {"rows", rows}, {"cols", cols}, when(is_one_strip(to), {"strip", 1})});
}

// A row for a GEMV, a bias, or quant words.
inline void move_row(const Handle& to, const Operand& from) {
  const Space space = to.box.space;
  const int64_t unit = space == Space::kBt ? 64 : (space == Space::kFb ? 128 : CUBE_BLOCK_SIZE);
  const int64_t bytes = to.box.cols * bits_of(to.box.type) / 8;
  check(
      bytes % unit == 0 || to.box.type == Type::kE8m0, Severity::kWarning, "chip",
      "This row moves in units of %ld bytes, and its tile has %ld. Widen its box, and keep its valid shape.",
      unit, bytes);
  const int64_t room = smaller(to.box.cols, from.cols - from.col);
  move(packed(to, 1, to.box.cols).in(cxx::Layout::kNd), from, 1,
       larger(to.cols, smaller(round_up(to.cols, kMxDepth), room)));
}

inline void move_packed(const Handle& to, const Operand& from) {
  int64_t rows = to.rows, cols = to.cols;
  if (can_be_scaled(to.box.type) && to.box.space == Space::kL0a)
    cols = larger(cols, smaller(round_up(cols, kMxDepth), to.box.cols));
  if (can_be_scaled(to.box.type) && to.box.space == Space::kL0b)
    rows = larger(rows, smaller(round_up(rows, kMxDepth), to.box.rows));
  move(packed(to, rows, cols), from, rows, cols);
}

inline void move_from_l1(const Handle& to, Operand from, int64_t row, int64_t col, bool extracts) {
  if (row != 0 || col != 0) align_start(from, to.box, row, col);
  from.row = row;
  from.col = col;
  if (!is_fractal(from.layout) && from.rows == 1) return move_row(to, from);
  const bool packs_anyway = bits_of(from.type) <= 8 && transposes(from, to.box) &&
                            !(extracts && to.box.space == Space::kL0a && !kOnA5);
  if (to.compact || packs_anyway) return move_packed(to, from);
  // The whole box moves, padding and all.
  int64_t rows = to.box.rows, cols = to.box.cols;
  if (row + rows > from.rows || col + cols > from.cols) {
    check(
        false, Severity::kWarning, "bounds",
        "The destination's box, %ldx%ld, must lie inside the source's, %ldx%ld, and from [%ld, %ld] it does "
        "not. Move a smaller box.",
        rows, cols, from.rows, from.cols, row, col);
    rows = larger(to.rows, smaller(rows, from.rows - row));
    cols = larger(to.cols, smaller(cols, from.cols - col));
  }
  move(to.box, from, rows, cols);
}

// Within UB, or on A5 from there into L1.
inline void copy_from_ub(const Operand& to, Operand from, int64_t rows, int64_t cols) {
  if (bits_of(from.type) == bits_of(to.type)) from.type = to.type;
  issue(to.space == Space::kUb ? "vcopy" : "store",
        {{"out", to}, {"a", from}, {"rows", rows}, {"cols", cols}});
}

inline void move_from_ub(const Handle& to, const Handle& from) {
  int64_t cols = smaller(from.cols, to.cols);
  // A2 copies whole blocks of 32 bytes.
  if (!kOnA5 && from.box.layout == cxx::Layout::kNd && to.box.layout == cxx::Layout::kNd)
    cols = larger(cols, smaller(round_up(cols, line_of(to.box.type)), smaller(from.box.cols, to.box.cols)));
  copy_from_ub(to.box, from.box, smaller(from.rows, to.rows), cols);
}

// Into fractals it takes all the box's rows. Otherwise it packs just if the valid rows are DYNAMIC.
inline void move_sums(const Handle& to, const Handle& sums, bool dynamic_rows, AccToVecMode receivers,
                      const Epilogue& epilogue) {
  const bool fractals = is_fractal(to.box.layout);
  const int64_t rows = fractals ? sums.box.rows : sums.rows;
  const int64_t room_rows = to.box.rows * (receivers == AccToVecMode::DualModeSplitM ? 2 : 1);
  const int64_t room_cols = to.box.cols * (receivers == AccToVecMode::DualModeSplitN ? 2 : 1);
  check(rows <= room_rows && sums.cols <= room_cols, Severity::kWarning, "bounds",
        "The sums do not fit the destination's box, so the chip would overrun it, where cubesim clips. Give "
        "the "
        "two one box.");
  fixpipe_to_tile(to.box, !fractals && dynamic_rows ? packed(sums, sums.rows, sums.cols) : sums.box,
                  smaller(rows, room_rows), smaller(sums.cols, room_cols), receivers, epilogue);
}

template <class To, class From>
RecordEvent move_tile(To& to, From& from, AccToVecMode receivers, const Epilogue& epilogue) {
  static_assert(From::Loc == TileType::Mat || From::Loc == TileType::Vec || From::Loc == TileType::Acc,
                "TMOV takes a Mat, a Vec or an Acc tile");
  if constexpr (!is_here(From::kBox.space)) {
    return {};
  } else if constexpr (From::Loc == TileType::Mat) {
    move_from_l1(handle_of(to), handle_of(from).box, 0, 0, false);
  } else if constexpr (From::Loc == TileType::Vec) {
    move_from_ub(handle_of(to), handle_of(from));
  } else {
    move_sums(handle_of(to), handle_of(from), From::ValidRow == DYNAMIC, receivers, epilogue);
  }
  return {};
}

}  // namespace lowering

template <class To, class From, ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TMOV(To& to, From& from, Events&... events) {
  (events.Wait(), ...);
  return lowering::move_tile(to, from, AccToVecMode::SingleModeVec0, {kRelu});
}

template <class To, class From, AccToVecMode kReceivers, ReluPreMode kRelu = ReluPreMode::NoRelu,
          class... Events>
lowering::After<Events...> TMOV(To& to, From& from, Events&... events) {
  static_assert(From::Loc == TileType::Acc && To::Loc == TileType::Vec, "An AccToVecMode is for Acc to Vec");
  (events.Wait(), ...);
  return lowering::move_tile(to, from, kReceivers, {kRelu});
}

template <class To, class From, ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TMOV(To& to, From& from, uint64_t word, Events&... events) {
  static_assert(From::Loc == TileType::Acc, "Only an Acc tile is quantised as it is moved");
  (events.Wait(), ...);
  return lowering::move_tile(to, from, AccToVecMode::SingleModeVec0, {kRelu, {}, {}, {"quant", word}});
}

template <class To, class From, class Words, ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TMOV_FP(To& to, From& from, Words& words, Events&... events) {
  static_assert(From::Loc == TileType::Acc && Words::Loc == TileType::Scaling,
                "TMOV_FP takes an Acc tile and a Scaling tile");
  (events.Wait(), ...);
  return lowering::move_tile(to, from, AccToVecMode::SingleModeVec0,
                             {kRelu, {}, {}, {}, lowering::handle_of(words).box});
}

template <class To, class From, ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TEXTRACT(To& to, From& from, uint16_t row = 0, uint16_t col = 0,
                                    Events&... events) {
  using namespace lowering;
  static_assert(From::Loc == TileType::Mat || From::Loc == TileType::Vec || From::Loc == TileType::Acc,
                "TEXTRACT takes a Mat, a Vec or an Acc tile");
  (events.Wait(), ...);
  if constexpr (is_here(From::kBox.space)) {
    const Handle part = handle_of(to), whole = handle_of(from);
    if constexpr (From::Loc == TileType::Mat) {
      move_from_l1(part, whole.box, row, col, true);
    } else if constexpr (From::Loc == TileType::Vec) {
      copy_from_ub(part.box, whole.box.at(row, col), part.rows, part.cols);
    } else {
      fixpipe(part.box, sums_of(whole).at(row, col), part.rows, part.cols, {kRelu});
    }
  }
  return {};
}

template <class To, class From, ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TINSERT(To& to, From& from, uint16_t row = 0, uint16_t col = 0,
                                   Events&... events) {
  using namespace lowering;
  static_assert(From::Loc == TileType::Vec || From::Loc == TileType::Acc,
                "TINSERT takes a Vec or an Acc tile");
  (events.Wait(), ...);
  if constexpr (is_here(From::kBox.space)) {
    const Handle part = handle_of(from);
    const Operand place = handle_of(to).box.at(row, col);
    if constexpr (From::Loc == TileType::Vec) {
      copy_from_ub(place, part.box, part.rows, part.cols);
    } else {
      fixpipe(place, sums_of(part), part.rows, part.cols, {kRelu});
    }
  }
  return {};
}

template <class To, class From, class... Events>
lowering::After<Events...> TRESHAPE(To& to, From& from, Events&... events) {
  static_assert(To::Loc == From::Loc, "TRESHAPE stays in one buffer; give both tiles one TileType");
  (events.Wait(), ...);
  TASSIGN(to, reinterpret_cast<int64_t>(from.data()));
  return {};
}

template <class Scales, class TileT, class... Events>
lowering::After<Events...> TGET_SCALE_ADDR(Scales& scales, TileT& operand, Events&... events) {
  (events.Wait(), ...);
  TASSIGN(scales, GetScaleAddr(operand.data()));
  return {};
}

}  // namespace pto
