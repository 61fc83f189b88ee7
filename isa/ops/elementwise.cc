// The vector instructions that make each element from those at its place: one entry for each.
//
// Highway compiles this file once for each of the host's vector widths and picks one at run time. The
// compiler vectorises each entry's loop, and nothing is fused or reordered, so all give the same bits.
#include <limits>
#include <type_traits>

#include "isa/ops/lane_function.h"
#include "isa/vector/arithmetic.h"
#include "isa/vector/transcendental.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/ops/elementwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {

using enum CostClass;
using enum LaneFamily;

template <class Function>
constexpr int kSources = std::is_invocable_v<Function, int64_t>            ? 1
                         : std::is_invocable_v<Function, int64_t, int64_t> ? 2
                                                                           : 3;

template <class Function, class Number>
void each_lane(const Number* a, [[maybe_unused]] const Number* b, [[maybe_unused]] const Number* c,
               int64_t count, Number* out) {
  for (int64_t i = 0; i < count; ++i) {
    Number result;
    if constexpr (kSources<Function> == 1) result = Function()(a[i]);
    if constexpr (kSources<Function> == 2) result = Function()(a[i], b[i]);
    if constexpr (kSources<Function> == 3) result = Function()(a[i], b[i], c[i]);
    // Hosts differ in which NaN they make, and an f32 goes straight to its tile.
    if constexpr (std::is_same_v<Number, float>)
      result = std::isnan(result) ? std::numeric_limits<float>::quiet_NaN() : result;
    out[i] = result;
  }
}

template <LaneFamily kFamily, class Function>
constexpr LaneFunction entry(std::string_view name, CostSteps steps, Function /*function*/) {
  LaneKernels kernels;
  if constexpr (kFamily != kBits) kernels.floats = each_lane<Function, float>;
  if constexpr (kFamily == kNumbers || kFamily == kBits || kFamily == kAnyMix)
    kernels.integers = each_lane<Function, int64_t>;
  if constexpr (kFamily == kAnyMix) {
    kernels.doubles = each_lane<Function, double>;
    kernels.exact = each_lane<Function, long double>;
  }
  return {name, kFamily, kSources<Function>, steps, kernels};
}

constexpr auto kIntegerPower = [](int64_t a, int64_t b) { return lane::power(a, b); };

constexpr auto kTable = std::to_array<LaneFunction>({
    entry<kAnyMix>("vadd", {kTwoSources}, [](auto a, auto b) { return a + b; }),
    entry<kAnyMix>("vmul", {kTwoSources}, [](auto a, auto b) { return a * b; }),
    entry<kNumbers>("vsub", {kTwoSources}, [](auto a, auto b) { return a - b; }),
    entry<kNumbers>("vdiv", {kDivision}, [](auto a, auto b) { return lane::quotient(a, b); }),
    entry<kNumbers>("vmax", {kTwoSources}, [](auto a, auto b) { return lane::larger(a, b); }),
    entry<kNumbers>("vmin", {kTwoSources}, [](auto a, auto b) { return lane::smaller(a, b); }),
    entry<kNumbers>("vrem", {kDivision, kConversion, kTwoSources, kTwoSources},
                    [](auto a, auto b) { return lane::floored_rest(a, b); }),
    entry<kNumbers>("vfmod", {kDivision, kConversion, kTwoSources, kTwoSources},
                    [](auto a, auto b) { return lane::truncated_rest(a, b); }),
    entry<kNumbers>("vabs", {kOneSource}, [](auto a) { return lane::magnitude(a); }),
    entry<kNumbers>("vneg", {kOneSource}, [](auto a) { return -a; }),
    entry<kNumbers>("vrelu", {kOneSource}, [](auto a) { return lane::relu(a); }),
    entry<kNumbers>("vlrelu", {kTwoSources}, [](auto a, auto b) { return a > 0 ? a : a * b; }),
    entry<kNumbers>("vaddrelu", {kTwoSources}, [](auto a, auto b) { return lane::relu(a + b); }),
    entry<kNumbers>("vadd3", {kTwoSources, kTwoSources}, [](auto a, auto b, auto c) { return a + b + c; }),
    entry<kNumbers>("vsubadd", {kTwoSources, kTwoSources}, [](auto a, auto b, auto c) { return a - b + c; }),
    entry<kNumbers>("vmuladd", {kTwoSources}, [](auto a, auto b, auto c) { return a * b + c; }),
    entry<kFloats>("vsqrt", {kSquareRoot}, [](float a) { return std::sqrt(a); }),
    entry<kFloats>("vrsqrt", {kReciprocal}, [](float a) { return 1 / std::sqrt(a); }),
    entry<kFloats>("vrecip", {kCopy, kDivision}, [](float a) { return 1 / a; }),
    entry<kBits>("vand", {kTwoSources}, [](int64_t a, int64_t b) { return a & b; }),
    entry<kBits>("vor", {kTwoSources}, [](int64_t a, int64_t b) { return a | b; }),
    entry<kBits>("vxor", {kTwoSources, kTwoSources, kOneSource, kTwoSources},
                 [](int64_t a, int64_t b) { return a ^ b; }),
    entry<kBits>("vnot", {kOneSource}, [](int64_t a) { return ~a; }),
    entry<kBits>("vshl", {kTwoSources}, [](int64_t a, int64_t b) { return lane::shifted_left(a, b); }),
    entry<kBits>("vshr", {kTwoSources}, [](int64_t a, int64_t b) { return lane::shifted_right(a, b); }),
    entry<kQuantise>("vquant", {kTwoSources, kConversion},
                     [](float a, float b, float c) { return a * b + c; }),
    entry<kDequantise>("vdequant", {kTwoSources, kTwoSources},
                       [](float a, float b, float c) { return (a - c) * b; }),
    {"vexp", kFloats, 1, {kExponential}, {exp_lanes}},
    {"vlog", kFloats, 1, {kExponential}, {log_lanes}},
    {"vexpdif", kFloats, 2, {kTwoSources, kExponential}, {exp_of_difference_lanes}},
    {"vpow",
     kNumbers,
     2,
     {kOneSource, kExponential, kTwoSources, kExponential, kSelection, kSelection},
     {pow_lanes, each_lane<decltype(kIntegerPower), int64_t>}},
});

std::span<const LaneFunction> table() { return kTable; }

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {
namespace {

HWY_EXPORT(table);

}  // namespace

std::span<const LaneFunction> lane_functions() { return HWY_DYNAMIC_DISPATCH(table)(); }

}  // namespace cubesim
#endif
