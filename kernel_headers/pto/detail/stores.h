// TSTORE: from L0C, UB or L1 to GM.
#pragma once

#include "pto/detail/events.h"
#include "pto/detail/fixpipe.h"
#include "pto/detail/windows.h"

namespace pto {
namespace lowering {

// The valid shape is stored, whatever the view is, unless the view is wider.
inline void store_sums_as_rows(const Window& window, const Handle& sums, const Epilogue& epilogue) {
  const int64_t rows = window.shape[3], cols = window.shape[4];
  if (sums.rows == 0 || sums.cols == 0) return;
  expect_one_matrix(window, 3);
  expect_dense_lines(window.stride[4], sums.cols);
  if (sums.rows > rows || sums.cols != cols) {
    const char* outcome = "A store takes the valid shape, and so overruns the view.";
    if (sums.cols >= 2 * cols)
      outcome = "With a view half as wide or less, the chip stores stray copies, which cubesim leaves out.";
    if (sums.cols < cols) outcome = "With a wider view, the chip stores nothing.";
    check(false, Severity::kWarning, "shape",
          "The tile has a valid shape of %ldx%ld and its view is %ldx%ld. %s Make the two equal.", sums.rows,
          sums.cols, rows, cols, outcome);
    if (sums.cols < cols) return;
  }
  fixpipe(window.box(cxx::Layout::kNd, sums.rows, sums.cols, window.stride[3]), sums_of(sums), sums.rows,
          sums.cols, epilogue);
}

inline void store_sums_as_strips(const Window& window, const Handle& sums, const Epilogue& epilogue) {
  const bool split = window.type == Type::kF32 && window.shape[4] == line_of(Type::kF32);
  const bool as_in_l0c = bits_of(window.type) == 32 && !split;
  const int64_t line = as_in_l0c ? BLOCK_LEN : line_of(window.type);
  expect_one_matrix(window, 1);
  expect_dense_fractals(window, line);
  if (!as_in_l0c) {
    return fixpipe(window.box(cxx::Layout::kNz, sums.rows, sums.cols, window.stride[1] / line), sums_of(sums),
                   sums.rows, sums.cols, epilogue);
  }
  // An instruction's nz has lines of 32 bytes. A strip of these wider fractals is a plain matrix.
  for (int64_t col = 0; col < sums.cols; col += line) {
    fixpipe(window.box(cxx::Layout::kNd, sums.rows, line, line, col / line * window.stride[1]),
            sums_of(sums).at(0, col), sums.rows, smaller(line, sums.cols - col), epilogue);
  }
}

inline void store_sums(const Window& window, const Handle& sums, const Epilogue& epilogue) {
  // A2's library waits for the move into FB.
  if (epilogue.words.space != Space::kNone && !kOnA5) pipe_barrier(PIPE_FIX);
  if (window.layout == Layout::NZ) return store_sums_as_strips(window, sums, epilogue);
  store_sums_as_rows(window, sums, epilogue);
}

inline void store_bytes(const Window& window, const Handle& tile, const Epilogue& epilogue) {
  const auto store_part = [&](const Operand& to, const Operand& from) {
    issue("store", {{"out", to}, {"a", from}, {"rows", to.rows}, {"cols", to.cols}, epilogue.atomic_field()});
  };
  if (window.layout == Layout::NZ) return move_strips(window, tile, store_part);
  move_plain_tile(window, tile, store_part);
}

template <class TileT, class View>
RecordEvent store(View& view, TileT& tile, const Epilogue& epilogue) {
  constexpr bool kOfSums = TileT::Loc == TileType::Acc;
  static_assert(kOfSums || TileT::Loc == TileType::Vec || TileT::Loc == TileType::Mat,
                "TSTORE takes an Acc, a Vec or a Mat tile");
  static_assert(!kOfSums || View::layout == Layout::ND || View::layout == Layout::NZ,
                "An Acc tile is stored as ND or NZ; for its transpose, swap and transpose the operands");
  static_assert(kOfSums || (View::layout == Layout::NZ ? TileT::kBox.layout == cxx::Layout::kNz
                                                       : View::layout < Layout::NZ && !TileT::isBoxedLayout),
                "TSTORE does not change the layout of a Vec or a Mat tile; give the view the tile's");
  if constexpr (is_here(TileT::kBox.space) && kOfSums) {
    store_sums(window_of<typename View::DType>(view), handle_of(tile), epilogue);
  } else if constexpr (is_here(TileT::kBox.space)) {
    store_bytes(window_of<typename TileT::DType>(view), handle_of(tile), epilogue);
  }
  return {};
}

}  // namespace lowering

template <class TileT, class View, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TSTORE(View& view, TileT& tile, Events&... events) {
  (events.Wait(), ...);
  return lowering::store(view, tile, {kRelu, kAtomic});
}

template <STPhase kPhase, class TileT, class View, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TSTORE(View& view, TileT& tile, Events&... events) {
  (events.Wait(), ...);
  return lowering::store(view, tile, {kRelu, kAtomic, kPhase});
}

template <STPhase kPhase, class TileT, class View, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TSTORE(View& view, TileT& tile, uint64_t word, Events&... events) {
  static_assert(TileT::Loc == TileType::Acc, "Only an Acc tile is quantised as it is stored");
  (events.Wait(), ...);
  return lowering::store(view, tile, {kRelu, kAtomic, kPhase, {"quant", word}});
}

template <class TileT, class View, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TSTORE(View& view, TileT& tile, uint64_t word, Events&... events) {
  return TSTORE<STPhase::Unspecified, TileT, View, kAtomic, kRelu>(view, tile, word, events...);
}

template <class TileT, class View, class Words, AtomicType kAtomic = AtomicType::AtomicNone,
          ReluPreMode kRelu = ReluPreMode::NoRelu, class... Events>
lowering::After<Events...> TSTORE_FP(View& view, TileT& tile, Words& words, Events&... events) {
  static_assert(TileT::Loc == TileType::Acc && Words::Loc == TileType::Scaling,
                "TSTORE_FP takes an Acc tile and a Scaling tile");
  (events.Wait(), ...);
  return lowering::store(view, tile,
                         {kRelu, kAtomic, STPhase::Unspecified, {}, lowering::handle_of(words).box});
}

}  // namespace pto
