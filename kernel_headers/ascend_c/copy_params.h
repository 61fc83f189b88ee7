// The parameters of copies. Each field is as wide as the chip's, so a value that is too large wraps as it
// would there.
#pragma once

#include "ascend_c/basics.h"

namespace AscendC {

// The strides are gaps, from the end of one run to the start of the next.
struct DataCopyParams {
  constexpr DataCopyParams() = default;
  constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t src_gap, uint16_t dst_gap)
      : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap) {}

  uint16_t blockCount = 1, blockLen = 0;
  union {
    uint16_t srcStride = 0;
    uint16_t srcGap;
  };
  union {
    uint16_t dstStride = 0;
    uint16_t dstGap;
  };
};

struct DataCopyExtParams {
  constexpr DataCopyExtParams() = default;
  constexpr DataCopyExtParams(uint16_t count, uint32_t length, uint32_t src_gap, uint32_t dst_gap,
                              uint32_t reserved)
      : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap), rsv(reserved) {}

  uint16_t blockCount = 1;
  uint32_t blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
  constexpr DataCopyPadExtParams() = default;
  constexpr DataCopyPadExtParams(bool pads, uint8_t left, uint8_t right, T value)
      : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  uint8_t leftPadding = 0, rightPadding = 0;  // in elements
  T paddingValue{};
};

// Its value is the element's bits.
struct DataCopyPadParams {
  constexpr DataCopyPadParams() = default;
  constexpr DataCopyPadParams(bool pads, uint8_t left, uint8_t right, uint64_t bits)
      : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(bits) {}

  bool isPad = false;
  uint8_t leftPadding = 0, rightPadding = 0;
  uint64_t paddingValue = 0;
};

struct Nd2NzParams {
  using Extent = std::conditional_t<detail::kA5, uint32_t, uint16_t>;
  using Stride = std::conditional_t<detail::kA5, uint64_t, uint16_t>;

  constexpr Nd2NzParams() = default;
  constexpr Nd2NzParams(uint16_t matrices, uint16_t rows, Extent cols, Stride src_matrix_stride,
                        Stride src_pitch, uint16_t dst_strip_stride, uint16_t dst_row_stride,
                        Extent dst_matrix_stride)
      : ndNum(matrices),
        nValue(rows),
        dValue(cols),
        srcNdMatrixStride(src_matrix_stride),
        srcDValue(src_pitch),
        dstNzC0Stride(dst_strip_stride),
        dstNzNStride(dst_row_stride),
        dstNzMatrixStride(dst_matrix_stride) {}

  uint16_t ndNum = 0, nValue = 0;
  Extent dValue = 0;
  Stride srcNdMatrixStride = 0, srcDValue = 0;
  uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
  Extent dstNzMatrixStride = 0;
};

}  // namespace AscendC
