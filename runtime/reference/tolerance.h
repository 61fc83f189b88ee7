// Whether a stored value can be the rounding of one within the bounds.
#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/reference/wide_product.h"

namespace cubesim::reference {

inline constexpr double kInDoubt = -1;  // in place of an error

struct RowErrors {
  int64_t in_doubt = 0;
  // Of the others:
  int64_t nonzero = 0;
  double largest = kInDoubt;
};

struct Tolerance {
  Tolerance(DType stored, bool saturate);

  double nearest(const Bounded& x) const { return std::clamp(x.value, least, most); }
  bool allows(double got, const Bounded& x) const;
  // For a row of sums, or of their ReLUs, in vectors. Each of `values` becomes its error, if it is finite and
  // surely allowed, and otherwise kInDoubt.
  RowErrors measure(std::span<double> values, const WideProduct::Row& sums, bool relu) const;

  DType type;
  double relative, absolute;  // the most that rounding adds; 0 for HiF8, whose precision tapers
  double least = -HUGE_VAL, most = HUGE_VAL;  // if the conversion clamps
};

}  // namespace cubesim::reference
