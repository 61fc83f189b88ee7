// Quantising by absolute maximum, as users do to their operands before a launch.
#pragma once

#include "isa/numbers/tensor.h"

namespace cubesim {

// Which elements share a scale: runs of `group` along one axis. Those past `valid` on it are left as zeros.
struct Grouping {
  size_t axis;
  int64_t group, valid;
};

// Each scale takes its group's largest magnitude to the largest value of the codes' type. `scales` lie as
// `wide` does, with a group for an element. A group with a NaN or an infinity gets a NaN scale. Returns the
// relative RMS error of the other groups.
double quantise_groups(const Tensor& wide, const Grouping& grouping, Tensor& codes, Tensor& scales);

// For codes that are widened to s8: each group's scale is a whole number that keeps them within s8, and each
// line along the axis has a real one besides.
double quantise_in_two_levels(const Tensor& wide, const Grouping& grouping, Tensor& codes,
                              Tensor& group_scales, Tensor& line_scales);

}  // namespace cubesim
