// The time of a vector instruction, as a chain of steps whose rates are in the chip's file.
#pragma once

#include <span>

#include "isa/op/op_def.h"

namespace cubesim {

inline constexpr int64_t kBlocksInRepeat = 8;

class VectorWork {
 public:
  // `lanes` is the window that the steps pass over.
  VectorWork(const Op& op, const CoreSpec& core, const Tile& lanes);

  int64_t repeats_in_line() const { return repeats_in_line_; }

  // A step over the whole window.
  VectorWork& pass(CostClass kind);
  // `steps` steps that each wait for the one before, with that many repeats between them.
  VectorWork& add(CostClass kind, int64_t repeats, int64_t steps = 1);
  Cost cost() const;

 private:
  const VectorRate& rate(CostClass kind) const { return core_.costs.vector_rates[static_cast<size_t>(kind)]; }
  double slope(CostClass kind) const {
    return narrow_ ? rate(kind).per_narrow_repeat : rate(kind).per_repeat;
  }

  const CoreSpec& core_;
  bool narrow_ = false, contiguous_ = true, ragged_ = false;
  int64_t lines_ = 0, repeats_in_line_ = 0, repeats_ = 0;
  double busy_ = 0;   // cycles
  double fixed_ = 0;  // the fixed part that is still to pay
};

// The steps of an elementwise instruction, and those that its operands add: a conversion for each source of
// another type, and the spreading of each column.
Cost elementwise_cost(const Op& op, const CoreSpec& core, std::span<const CostClass> steps);

// One pass over the destination.
template <CostClass kKind>
Cost one_pass(const Op& op, const CoreSpec& core) {
  return VectorWork(op, core, op.out()).pass(kKind).cost();
}

// For work that the scalar unit does, one load or store at a time.
Cost scalar_accesses(const CoreSpec& core, int64_t count);

}  // namespace cubesim
