// What cubesim does not have. Libraries name some of it in code that never runs, so a call is refused only
// when it is reached.
#pragma once

#include "ascend_c/load_data_params.h"
#include "ascend_c/tensors.h"

#define GET_TILING_DATA(...) \
  static_assert(false, "cubesim does not have GET_TILING_DATA; pass the struct as an argument")
#define REGIST_MATMUL_OBJ(...) \
  static_assert(false, "cubesim does not have REGIST_MATMUL_OBJ or the Matmul class")

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

struct TransDataTo5HDParams {
  constexpr TransDataTo5HDParams() = default;
  constexpr TransDataTo5HDParams(bool dst_high, bool src_high, uint8_t repeats, uint16_t dst_stride,
                                 uint16_t src_stride)
      : dstHighHalf(dst_high),
        srcHighHalf(src_high),
        repeatTimes(repeats),
        dstRepStride(dst_stride),
        srcRepStride(src_stride) {}

  bool dstHighHalf = false, srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0, srcRepStride = 0;
};

struct LoadData3DParamsV2Pro {
  LoadData3DParamsV2Pro() {}  // as an aggregate, it would match the braces that are meant for a 2D load

  uint16_t channelSize = 0;
  bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
  uint64_t extConfig = 0, filterConfig = 0;
};

namespace detail {

// Takes any argument, and a list in braces too.
struct Anything {
  template <class... Values>
  Anything(const Values&... /*values*/) {}
};

}  // namespace detail

// It accepts up to two types as template arguments, or a type and a bool, and up to nine arguments.
#define CUBESIM_ANY_ARGUMENTS                                                                 \
  detail::Anything = {}, detail::Anything = {}, detail::Anything = {}, detail::Anything = {}, \
  detail::Anything = {}, detail::Anything = {}, detail::Anything = {}, detail::Anything = {}, \
  detail::Anything = {}
#define CUBESIM_REFUSED(Name)                        \
  template <class = void, class = void, bool = true> \
  void Name(CUBESIM_ANY_ARGUMENTS) {                 \
    detail::refuse("AscendC::" #Name);               \
  }                                                  \
  template <class, bool>                             \
  void Name(CUBESIM_ANY_ARGUMENTS) {                 \
    detail::refuse("AscendC::" #Name);               \
  }

// Comparisons, gathers and sorting.
CUBESIM_REFUSED(Compare)
CUBESIM_REFUSED(CompareScalar)
CUBESIM_REFUSED(Select)
CUBESIM_REFUSED(Gather)
CUBESIM_REFUSED(Gatherb)
CUBESIM_REFUSED(GatherMask)
CUBESIM_REFUSED(Scatter)
CUBESIM_REFUSED(Sort32)
CUBESIM_REFUSED(MrgSort)
// Other vector work.
CUBESIM_REFUSED(RepeatReduceSum)
CUBESIM_REFUSED(TransDataTo5HD)
CUBESIM_REFUSED(SetDeqScale)
CUBESIM_REFUSED(SetAtomicMin)
// Convolutions and sparse products.
CUBESIM_REFUSED(Load3DSetFMatrixCal)
CUBESIM_REFUSED(LoadDataWithSparse)
CUBESIM_REFUSED(MmadWithSparse)

#undef CUBESIM_REFUSED
#undef CUBESIM_ANY_ARGUMENTS

template <class T>
void LoadData(const LocalTensor<T>& /*dst*/, const LocalTensor<T>& /*src*/,
              const LoadData3DParamsV2Pro& /*params*/) {
  detail::refuse("LoadData with LoadData3DParamsV2Pro");
}
template <class T>
void LoadData(const LocalTensor<T>& /*dst*/, const GlobalTensor<T>& /*src*/,
              const LoadData2DParams& /*params*/) {
  detail::refuse("LoadData from GM; use DataCopy to L1");
}

}  // namespace AscendC
