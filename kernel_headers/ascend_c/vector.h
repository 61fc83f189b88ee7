// Elementwise vector arithmetic. Each function has a form with a count, and one with a mask and repeats.
#pragma once

#include "ascend_c/lanes.h"

namespace AscendC {

enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};

namespace detail {

inline constexpr Field kTyped{"typed", 1};

template <class T>
Field scalar(T value) {
  return number(std::is_integral_v<T> ? "n" : "p", value);
}

inline LaneCall binary(const char* instruction, const Start& dst, const Start& src0, const Start& src1,
                       const BinaryRepeatParams& params, const Field& setting) {
  return {instruction,
          {{dst, params.dstBlkStride, params.dstRepStride},
           {src0, params.src0BlkStride, params.src0RepStride},
           {src1, params.src1BlkStride, params.src1RepStride},
           LaneCall::kAbsent},
          {setting}};
}

inline LaneCall unary(const char* instruction, const Start& dst, const Start& src,
                      const UnaryRepeatParams& params, const Field& first = {}, const Field& second = {}) {
  return {instruction,
          {{dst, params.dstBlkStride, params.dstRepStride},
           {src, params.srcBlkStride, params.srcRepStride},
           LaneCall::kAbsent,
           LaneCall::kAbsent},
          {first, second}};
}

inline LaneCall axpy(const Start& dst, const Start& src, const UnaryRepeatParams& params,
                     const Field& factor) {
  LaneCall call = unary("vmuladd", dst, src, params, factor);
  call.operands[3] = call.operands[0];
  return call;
}

inline LaneCall cast(const Start& dst, const Start& src, RoundMode mode, const UnaryRepeatParams& params) {
  static constexpr const char* kRoundings[] = {"rint", "rint", "floor", "ceil", "round", "trunc", "odd"};
  const bool to_integer = dst.type >= Type::kS64;
  return unary("vconvert", dst, src, params, {"round", kRoundings[static_cast<int>(mode)]},
               {"saturate", to_integer});
}

inline LaneCall duplicate(const Strided& dst, const Field& value) {
  return {"vdup", {dst, LaneCall::kAbsent, LaneCall::kAbsent, LaneCall::kAbsent}, {value}};
}

// The blocks of all repeats are the rows of one tile, if they are evenly spaced.
inline void spread_over_blocks(const Start& dst, const Start& src, int64_t repeats,
                               const BrcbRepeatParams& params) {
  const int64_t block = elements_in(kBlock, dst.type);
  const int64_t pitch = nonzero_pitch(params.dstBlkStride, kBlocksInRepeat, "dstBlkStride") * block;
  const int64_t at_once = params.dstRepStride == kBlocksInRepeat * params.dstBlkStride ? repeats : 1;
  const Operand elements = src.tile(repeats * kBlocksInRepeat, 1, Layout::kNd, 1);
  for (int64_t first = 0; first < repeats; first += at_once) {
    const Start target = dst.plus(first * params.dstRepStride * block);
    issue("vblocks", {{"out", target.tile(at_once * kBlocksInRepeat, block, Layout::kNd, pitch)},
                      {"a", elements.at(first * kBlocksInRepeat, 0)}});
  }
}

}  // namespace detail

// Defines both forms. `call` makes the LaneCall from the function's operands and from `params`.
#define CUBESIM_VECTOR_FORMS(Name, Params, call, ...)                                \
  template <class T, bool kSetsMask = true>                                          \
  void Name(__VA_ARGS__, int32_t count) {                                            \
    const Params params;                                                             \
    if (detail::kOnVector) call.over_count(count);                                   \
  }                                                                                  \
  template <class T, bool kSetsMask = true>                                          \
  void Name(__VA_ARGS__, detail::Mask mask, uint8_t repeats, const Params& params) { \
    if (detail::kOnVector) call.over_repeats(kSetsMask, mask, repeats);              \
  }
#define CUBESIM_BINARY(Name, instruction, setting)                                           \
  CUBESIM_VECTOR_FORMS(                                                                      \
      Name, BinaryRepeatParams,                                                              \
      detail::binary(instruction, dst.start(), src0.start(), src1.start(), params, setting), \
      const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1)
#define CUBESIM_WITH_SCALAR(Name, instruction, setting)                                             \
  CUBESIM_VECTOR_FORMS(                                                                             \
      Name, UnaryRepeatParams,                                                                      \
      detail::unary(instruction, dst.start(), src.start(), params, detail::scalar(value), setting), \
      const LocalTensor<T>& dst, const LocalTensor<T>& src, detail::Given<T> value)
#define CUBESIM_UNARY(Name, instruction)                                             \
  CUBESIM_VECTOR_FORMS(Name, UnaryRepeatParams,                                      \
                       detail::unary(instruction, dst.start(), src.start(), params), \
                       const LocalTensor<T>& dst, const LocalTensor<T>& src)

CUBESIM_BINARY(Add, "vadd", detail::kTyped)
CUBESIM_BINARY(Mul, "vmul", detail::kTyped)
CUBESIM_BINARY(Sub, "vsub", {})
CUBESIM_BINARY(Div, "vdiv", {})
CUBESIM_BINARY(Max, "vmax", {})
CUBESIM_BINARY(Min, "vmin", {})
CUBESIM_BINARY(And, "vand", {})
CUBESIM_BINARY(Or, "vor", {})

CUBESIM_WITH_SCALAR(Adds, "vadd", detail::kTyped)
CUBESIM_WITH_SCALAR(Muls, "vmul", detail::kTyped)
CUBESIM_WITH_SCALAR(Maxs, "vmax", {})
CUBESIM_WITH_SCALAR(Mins, "vmin", {})
CUBESIM_WITH_SCALAR(LeakyRelu, "vlrelu", {})
CUBESIM_WITH_SCALAR(ShiftLeft, "vshl", {})
CUBESIM_VECTOR_FORMS(Axpy, UnaryRepeatParams,
                     detail::axpy(dst.start(), src.start(), params, detail::scalar(value)),
                     const LocalTensor<T>& dst, const LocalTensor<T>& src, detail::Given<T> value)

CUBESIM_UNARY(Exp, "vexp")
CUBESIM_UNARY(Ln, "vlog")
CUBESIM_UNARY(Abs, "vabs")
CUBESIM_UNARY(Relu, "vrelu")
CUBESIM_UNARY(Sqrt, "vsqrt")
CUBESIM_UNARY(Rsqrt, "vrsqrt")
CUBESIM_UNARY(Reciprocal, "vrecip")

#undef CUBESIM_UNARY
#undef CUBESIM_WITH_SCALAR
#undef CUBESIM_BINARY
#undef CUBESIM_VECTOR_FORMS

template <class T, class U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
  if (detail::kOnVector) detail::cast(dst.start(), src.start(), mode, {}).over_count(count);
}
template <class T, class U, bool kSetsMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, detail::Mask mask,
          uint8_t repeats, const UnaryRepeatParams& params) {
  if (detail::kOnVector)
    detail::cast(dst.start(), src.start(), mode, params).over_repeats(kSetsMask, mask, repeats);
}

template <class T>
void Duplicate(const LocalTensor<T>& dst, detail::Given<T> value, int32_t count) {
  if (detail::kOnVector) detail::duplicate({dst.start()}, detail::scalar(value)).over_count(count);
}
template <class T, bool kSetsMask = true>
void Duplicate(const LocalTensor<T>& dst, detail::Given<T> value, detail::Mask mask, uint8_t repeats,
               uint16_t block_stride, uint8_t repeat_stride) {
  if (detail::kOnCube) return;
  detail::duplicate({dst.start(), block_stride, repeat_stride}, detail::scalar(value))
      .over_repeats(kSetsMask, mask, repeats);
}

template <class T, bool kSetsMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, detail::Mask mask, uint8_t repeats,
          const CopyRepeatParams& params) {
  if (detail::kOnCube) return;
  const detail::LaneCall call{"vcopy",
                              {{dst.start(), params.dstStride, params.dstRepeatSize},
                               {src.start(), params.srcStride, params.srcRepeatSize},
                               detail::LaneCall::kAbsent,
                               detail::LaneCall::kAbsent}};
  call.over_repeats(kSetsMask, mask, repeats);
}

template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats,
          const BrcbRepeatParams& params) {
  if (detail::kOnVector) detail::spread_over_blocks(dst.start(), src.start(), repeats, params);
}

}  // namespace AscendC
