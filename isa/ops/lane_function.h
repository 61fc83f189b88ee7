// An entry in the table of elementwise instructions, from which lane_ops.cc makes a definition.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "isa/op/core_spec.h"
#include "isa/vector/elementwise.h"

namespace cubesim {

// The types that an operation takes.
enum class LaneFamily : uint8_t {
  kNumbers,
  kFloats,
  kBits,
  kAnyMix,      // any real types, in f64; or as kNumbers if the instruction is `typed`
  kQuantise,    // floats to 8-bit integers
  kDequantise,  // narrow integers to floats
};

class CostSteps {
 public:
  constexpr CostSteps() = default;
  constexpr CostSteps(std::initializer_list<CostClass> steps) {
    for (const CostClass step : steps) add(step);
  }
  constexpr void add(CostClass step) { steps_.at(count_++) = step; }
  std::span<const CostClass> all() const { return {steps_.data(), count_}; }

 private:
  std::array<CostClass, 8> steps_{};
  size_t count_ = 0;
};

struct LaneFunction {
  std::string_view name;
  LaneFamily family;
  int sources;
  CostSteps steps;
  LaneKernels kernels;
};

// With the kernels for the host's widest vectors. The order is the same on every host.
std::span<const LaneFunction> lane_functions();
size_t lane_function_named(std::string_view name);

}  // namespace cubesim
