// PTO-ISA's macros, enumerations and constants.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "cubesim/language.h"

#define AICORE
#define PTO_INLINE inline
#define PTO_INTERNAL inline
#define PTO_INST inline
#define PTO_ASSERT(condition, text) \
  ((condition) ? void() : ::cubesim::cxx::stop("scalar", "PTO_ASSERT(%s) fails: %s", #condition, text))
#define PTO_STATIC_ASSERT(...) static_assert(__VA_ARGS__)

#if __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#else
#define PTO_NPU_ARCH_A5
#endif

#if defined(__PTO_AUTO__)
#error "UNSUPPORTED: PTO's auto mode. Remove __PTO_AUTO__, place the tiles with TASSIGN, and write the flags"
#endif

namespace pto {

enum class TileType { Vec, Mat, Left, Right, Acc, Bias, Scaling, ScaleLeft, ScaleRight, Ctrl };
enum class BLayout { RowMajor, ColMajor };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class Layout { ND, DN, NZ, SCALE, MX_A_ND, MX_A_DN, MX_A_ZZ, MX_B_ND, MX_B_DN, MX_B_NN };
enum class PadValue : uint64_t { Null, Zero, Max, Min };
enum class CompactMode { Null, Normal, RowPlusOne, RowAlignedPadding };
enum class RoundMode { CAST_NONE, CAST_RINT, CAST_ROUND, CAST_FLOOR, CAST_CEIL, CAST_TRUNC, CAST_ODD };
enum class AccPhase { Unspecified = 0, Unknown = 0, Partial = 2, Final = 3 };
enum class STPhase { Unspecified = 0, Partial = 2, Final = 3 };
enum class AtomicType { AtomicNone, AtomicAdd };
enum class ReluPreMode { NoRelu, NormalRelu };
enum class SaturationMode { ON, OFF };
enum class SyncCoreType { AIVOnly, AICOnly, Mix };
enum class CmpMode { EQ, NE, LT, LE, GT, GE };
enum class MaskPattern { P0101 = 1, P1010, P0001, P0010, P0100, P1000, P1111 };
enum class AccToVecMode { SingleModeVec0, SingleModeVec1, DualModeSplitM, DualModeSplitN };

// Results are rounded correctly, which suits either setting.
enum class ExpAlgorithm { DEFAULT, HIGH_PRECISION };
enum class LogAlgorithm { DEFAULT, HIGH_PRECISION };
enum class DivAlgorithm { DEFAULT, HIGH_PRECISION };
enum class SqrtAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RsqrtAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RecipAlgorithm { DEFAULT, HIGH_PRECISION };

inline constexpr int DYNAMIC = -1;
inline constexpr int BLOCK_BYTE_SIZE = 32, C0_SIZE_BYTE = 32;
inline constexpr int BLOCK_LEN = 16, FRACTAL_NZ_ROW = 16;
inline constexpr int CUBE_BLOCK_SIZE = 512, REPEAT_BYTE = 256, REPEAT_MAX = 255;
inline constexpr int TMP_UB_OFFSET = 184 * 1024, TMP_UB_SIZE = 8 * 1024;

namespace TileConfig {
inline constexpr int alignedSize = 32, fractalABSize = 512, fractalCSize = 1024, fractalMxSize = 32;
}
namespace GlobalTensorDim {
inline constexpr int DIM_0 = 0, DIM_1 = 1, DIM_2 = 2, DIM_3 = 3, DIM_4 = 4, TOTAL_DIM = 5;
}

template <class A, class B>
constexpr auto CeilDivision(A a, B b) {
  return b == 0 ? 0 : (a + b - 1) / b;
}
template <class A, class B>
constexpr auto CeilAlignment(A a, B b) {
  return CeilDivision(a, b) * b;
}

// What turns calls into the simulator's instructions. It is not for kernels, and may change.
namespace lowering {
namespace cxx = ::cubesim::cxx;
using cxx::bits_of, cxx::check, cxx::Field, cxx::issue, cxx::Operand, cxx::Severity, cxx::Space, cxx::Type,
    cxx::when;

inline constexpr bool kOnA5 = __NPU_ARCH__ != 2201;

constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t larger(int64_t a, int64_t b) { return a < b ? b : a; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }
// The elements in 32 bytes.
constexpr int64_t line_of(Type type) { return BLOCK_BYTE_SIZE * 8 / bits_of(type); }
}  // namespace lowering

}  // namespace pto
