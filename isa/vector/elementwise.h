// Makes each element of a destination from those at its place. A source is either the destination itself or
// apart from it.
#pragma once

#include <string>
#include <vector>

#include "isa/vector/lines.h"

namespace cubesim {

// One operation on a run of numbers. The sources that it does not use may be null, and `out` may be one of
// them.
template <class Number>
using LaneKernel = void (*)(const Number* a, const Number* b, const Number* c, int64_t count, Number* out);

// Null for a type of number that the operation does not work in.
struct LaneKernels {
  LaneKernel<float> floats = nullptr;
  LaneKernel<int64_t> integers = nullptr;
  LaneKernel<double> doubles = nullptr;
  LaneKernel<long double> exact = nullptr;
};

struct LaneSources {
  Lines a, b, c;
};

template <class Number>
void map_lanes(LaneKernel<Number> kernel, const LaneSources& sources, Extents extents, const Lines& out);

// These two keep every bit. A mask has a bit for each column, the lowest of each byte first.
void copy_lanes(const Lines& from, Extents extents, const Lines& out);
void select_lanes(const Lines& mask, const Lines& set, const Lines& clear, Extents extents, const Lines& out);

enum class Comparison : uint8_t { kEqual, kUnequal, kLess, kAtMost, kGreater, kAtLeast };
inline const std::vector<std::string> kComparisonNames = {"eq", "ne", "lt", "le", "gt", "ge"};
void compare_lanes(Comparison test, const Lines& a, const Lines& b, Extents extents, const Lines& mask);

}  // namespace cubesim
