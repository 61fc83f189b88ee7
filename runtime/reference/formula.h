// Checks the result of a kernel that someone else wrote against a formula of its arguments.
//
// Its order of summation is unknown. So each element gets a statistical bound on the rounding of any order,
// which grows with the root of K. Where that bound would hide a dropped step, samples must equal the sum in
// ascending order. Where neither can tell right from wrong, the answer says so.
#pragma once

#include <map>
#include <set>

#include "runtime/reference/reference.h"

namespace cubesim {

// Elements of a tensor, by their row-major position in the formula's result.
struct Elements {
  size_t tensor = 0;
  int64_t offset = 0;
  Axes axes;

  int64_t index(int64_t position) const { return offset + offset_of(axes, position); }
};

struct Term {
  enum Kind : uint8_t { kNumber, kElements, kProduct, kSum, kScale, kRelu };
  Kind kind = kNumber;
  double number = 0;  // or a scale's factor
  Elements elements;
  size_t product = 0;
  std::vector<Term> parts;  // two for a sum; one for a scale or a ReLU
};

struct Formula {
  Term root;
  // Only their extents and their inputs are set. All have the same M, N and number of batches.
  std::vector<Gemm> products;
  Elements result;
};

// What the kernel was seen to do that rounds.
struct Arithmetic {
  std::set<DType> sums;
  std::set<DType> multiplied;  // the types that reached the cube
  Hf32 hf32 = Hf32::kOff;
  int hf32_mantissa_bits = 10;
  std::map<DType, double> roundings;  // of each result, outside the cube and before its last one
  bool scales_by_word = false;        // which keeps only part of a factor
  bool saturates = false;
};

// The float type that the product's operands were narrowed to, if any.
std::optional<DType> narrowed_type(const Gemm& product, const Arithmetic& arithmetic);
DType sum_type(const Gemm& product, const Arithmetic& arithmetic);

// Takes the place of the bound.
struct StatedTolerance {
  double relative = 0, absolute = 0;
};

struct FormulaCheck {
  const Formula& formula;
  // The arguments as they were before the run. The result's is null if it started as zeros.
  std::span<const Tensor* const> before;
  const Tensor& result;
  std::string result_name;
  Arithmetic arithmetic;
  std::optional<StatedTolerance> tolerance;
  bool may_sample = true;
  Effort effort;
};

// Why a result with no mismatch may still be wrong.
enum class Doubt : uint8_t {
  kNone,
  kNothingToSee,  // every expected value is zero, out of range, or was there before the run
  kTooMuchRounding,
};

struct FormulaVerdict {
  Verdict verdict;
  Doubt doubt = Doubt::kNone;
  double mean_tolerance = 0, mean_size = 0;
};

FormulaVerdict check_formula(const FormulaCheck& check);

// As in c[3, 5].
std::string element_name(const std::string& name, const Shape& shape, int64_t index);

}  // namespace cubesim
