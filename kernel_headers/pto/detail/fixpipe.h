// How sums leave L0C, for GM, L1 or UB.
#pragma once

#include "pto/detail/tiles.h"

namespace pto::lowering {

// What a store does besides moving its tile. Only the fixpipe does more than `atomic`.
struct Epilogue {
  ReluPreMode relu = ReluPreMode::NoRelu;
  AtomicType atomic = AtomicType::AtomicNone;
  STPhase phase = STPhase::Unspecified;
  Field quant;    // one word for all columns
  Operand words;  // or one for each
  Field entry;    // of a FIFO

  Field atomic_field() const { return when(atomic == AtomicType::AtomicAdd, {"atomic", "add"}); }
};

inline Operand sums_of(const Handle& sums) {
  return sums.compact ? packed(sums, sums.rows, sums.cols) : sums.box;
}

inline void fixpipe(const Operand& to, const Operand& from, int64_t rows, int64_t cols,
                    const Epilogue& epilogue, bool dual = false) {
  issue("fixpipe",
        {{"out", to},
         {"a", from},
         {"rows", rows},
         {"cols", cols},
         {"words", epilogue.words.at(0, from.col)},
         when(epilogue.relu == ReluPreMode::NormalRelu, {"relu", 1}),
         when(epilogue.phase != STPhase::Unspecified, {"unit_flag", static_cast<int>(epilogue.phase)}),
         when(dual, {"dual", 1}),
         epilogue.atomic_field(),
         epilogue.quant,
         epilogue.entry});
}

// To a tile in L1, or on A5 in the UB of one vector core, or half to each.
inline void fixpipe_to_tile(Operand to, const Operand& from, int64_t rows, int64_t cols,
                            AccToVecMode receivers, const Epilogue& epilogue) {
  if (receivers == AccToVecMode::SingleModeVec0 || receivers == AccToVecMode::SingleModeVec1) {
    to.owner = receivers == AccToVecMode::SingleModeVec1 ? 1 : 0;
    return fixpipe(to, from, rows, cols, epilogue);
  }
  const bool by_rows = receivers == AccToVecMode::DualModeSplitM;
  const int64_t upper = by_rows ? (rows + 1) / 2 : 0, left = by_rows ? 0 : (cols + 1) / 2;
  fixpipe(to, from, by_rows ? upper : rows, by_rows ? cols : left, epilogue, true);
  to.owner = 1;
  fixpipe(to, from.at(from.row + upper, from.col + left), rows - upper, cols - left, epilogue, true);
}

}  // namespace pto::lowering
