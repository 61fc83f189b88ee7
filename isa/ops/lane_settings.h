// Lane masks and block strides.
//
// A tile cannot describe blocks with gaps between them. So the window of an operand with a stride becomes one
// row over all of its bytes, which is what the checks see, and LanePlaces finds each lane in it.
#pragma once

#include "isa/op/op_def.h"
#include "isa/vector/lines.h"

namespace cubesim {

// Gives an elementwise instruction the settings, and the shape and the trace that go with them.
void add_lane_settings(OpDef& def);
// Its check_shape must call this.
bool lanes_fit(const Op& op, Diagnostics& diagnostics);

bool has_mask_or_strides(const Op& op);
bool has_stride(const Op& op, const Role& role);
// The rows and columns that the instruction works on.
Extents lane_extents(const Op& op);

class LaneMask {
 public:
  explicit LaneMask(const Op& op);
  bool has(int64_t col) const { return (words_[col >> 6 & 1] >> (col & 63) & 1) != 0; }

 private:
  std::array<uint64_t, 2> words_ = {~uint64_t{0}, ~uint64_t{0}};
};

// Where each lane lies in the window of one operand.
class LanePlaces {
 public:
  LanePlaces(const Op& op, const Role& role);
  Trace::Element of(int64_t row, int64_t col) const;

 private:
  const Tile& tile_;
  int64_t stride_, block_;
};

}  // namespace cubesim
