// The loads from L1 to L0, and fills. Each is one instruction, unless no tile has its strides.
#pragma once

#include "ascend_c/copy.h"
#include "ascend_c/load_data_params.h"

namespace AscendC {
namespace detail {

inline void move_strip(const Operand& to, const Operand& from) {
  issue("move", {{"out", to}, {"a", from}, {"strip", 1}});
}

// Repeats that step forwards through the source go together, and any others one by one.
template <class Move>
void for_each_stretch(int64_t start, int64_t repeats, int64_t stride, bool together, Move&& move) {
  if (together && stride > 0 && repeats > 0) return move(0, start, repeats, stride);
  for (int64_t i = 0; i < repeats; ++i) move(i, start + i * stride, 1, 1);
}

inline void load_2d(const Start& to, const Start& from, const LoadData2DParams& params) {
  if (params.ifTranspose && bits_of(to.type) != 16)
    refuse("LoadData with ifTranspose for types of other than 16 bits; use LoadDataWithTranspose");
  const int64_t step = params.dstGap + 1;
  const int64_t size = elements_in(kFractal, to.type);
  const auto move = [&](int64_t first, int64_t start, int64_t count, int64_t stride) {
    const Start target = to.plus_bytes(first * step * kFractal), source = from.plus_bytes(start * kFractal);
    if (params.ifTranspose) {
      move_strip(target.tile(kLines, kLines * count, Layout::kNn, kLines * step),
                 source.tile(kLines, kLines * count, Layout::kNz, kLines * stride));
    } else {
      move_strip(target.tile(count, size, Layout::kNd, size * step),
                 source.tile(count, size, Layout::kNd, size * stride));
    }
  };
  for_each_stretch(params.startIndex, params.repeatTimes,
                   params.addrMode != 0 ? -params.srcStride : params.srcStride, true, move);
}

inline void load_2d(const Start& to, const Start& from, const LoadData2DParamsV2& params) {
  if (!kA5) refuse("LoadData with LoadData2DParamsV2 on this chip; it is A5's");
  if (params.ifTranspose && bits_of(to.type) != 16)
    refuse("LoadData2DParamsV2 with ifTranspose for types of other than 16 bits");
  const int64_t rows = kLines * params.mStep, line = elements_in(kBlock, to.type);
  const int64_t pitch =
      kLines * nonzero_pitch(params.dstStride, params.ifTranspose ? params.mStep : params.kStep, "dstStride");
  const auto move = [&](int64_t first, int64_t start, int64_t count, int64_t stride) {
    const Start target = to.plus_bytes(first * (params.ifTranspose ? 1 : params.dstStride) * kFractal);
    move_strip(target.tile(rows, line * count, params.ifTranspose ? Layout::kZn : Layout::kNz, pitch),
               from.plus_bytes(start * kFractal).tile(rows, line * count, Layout::kNz, kLines * stride));
  };
  for_each_stretch(int64_t{params.kStartPosition} * params.srcStride + params.mStartPosition, params.kStep,
                   params.srcStride, true, move);
}

// A square has the longer side of a fractal. Those of narrow types stack their fractals, and those of 32-bit
// types have them side by side. Several squares make one tile if all their output fractals are evenly spaced,
// or if the squares follow each other and so do their first output fractals.
inline void load_squares(const Start& to, const Start& from, const LoadData2dTransposeParams& params) {
  const int64_t line = elements_in(kBlock, to.type);
  const int64_t side = line > kLines ? line : kLines;
  const int64_t fractals = side * side / (line * kLines);
  const int64_t step = params.dstGap + 1, fractal_step = fractals == 1 ? step : params.dstFracGap + 1;
  const int64_t source_stride = params.addrMode != 0 ? -params.srcStride : params.srcStride;
  const bool interleaved = fractals > 1 && step == 1 && source_stride == 1;
  const auto move = [&](int64_t first, int64_t start, int64_t count, int64_t stride) {
    const Start target = to.plus_bytes(first * step * kFractal), source = from.plus(start * side * side);
    const int64_t rows = (line >= kLines) == interleaved ? side * count : side;
    const int64_t cols = side * side * count / rows;
    if (line >= kLines) {
      move_strip(target.tile(rows, cols, Layout::kNn, line * fractal_step),
                 source.tile(rows, cols, Layout::kNz, side * stride));
    } else {
      move_strip(target.tile(rows, cols, Layout::kZn, kLines * fractal_step),
                 source.tile(rows, cols, Layout::kZz, side * stride));
    }
  };
  for_each_stretch(params.startIndex, params.repeatTimes, source_stride,
                   interleaved || step == fractals * fractal_step, move);
}

// The rows of the matrix that a 3D load reads: [left, right].
struct FeatureMaps {
  int64_t rows[2] = {};
};

inline void set_feature_map(bool right, int64_t rows, const uint8_t* pads) {
  if ((pads[0] | pads[1] | pads[2] | pads[3]) != 0) refuse("3D loads that pad their feature map (padList)");
  core_state<FeatureMaps>().rows[right] = rows;
}

struct Window {
  int64_t matrix_rows, matrix_cols, row, col, rows, cols;
};

inline void load_window(const Start& to, const Start& from, const Window& window, bool transposes) {
  if (window.matrix_rows == 0 && window.rows != 0)
    stop("shape", "This 3D load's feature map has no rows. Give l1H and l1W, or call SetFmatrix first");
  if (to.space == Space::kL0b && bits_of(to.type) < 16)
    refuse("3D loads into L0B of types narrower than 16 bits");
  Operand target = to.tile(window.rows, window.cols, Layout::kNative);
  if (transposes && to.space == Space::kL0a)
    target = kA5 ? target.in(Layout::kZn) : target.in(Layout::kNn, round_up(window.rows, kLines));
  const Operand source =
      from.plus_bytes(window.row * kBlock)
          .tile(window.matrix_rows - window.row, window.matrix_cols, Layout::kNz, window.matrix_rows);
  issue("move", {{"out", target}, {"a", source.at(0, window.col)}});
}

inline void fill_units(const Start& to, int64_t repeats, int64_t units, int64_t gap, uint64_t bits) {
  const Start target = to.as(unsigned_like(to.type));
  const int64_t unit = elements_in(to.space == Space::kL1 ? kBlock : kFractal, target.type);
  if (to.space == Space::kUb || bits_of(to.type) > 32)
    refuse("Fill in UB, or of 64-bit types; use Duplicate");
  issue("fill", {{"out", target.tile(repeats, units * unit, Layout::kNd, (units + gap) * unit)},
                 {"p", static_cast<double>(bits)}});
}

}  // namespace detail

template <class T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params) {
  if (detail::kOnCube) detail::load_2d(dst.start(), src.start(), params);
}
template <class T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParamsV2& params) {
  if (detail::kOnCube) detail::load_2d(dst.start(), src.start(), params);
}
template <class T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params) {
  if (detail::kOnCube) detail::load_squares(dst.start(), src.start(), params);
}

inline void SetFmatrix(uint16_t height, uint16_t width, const uint8_t pads[PAD_SIZE], FmatrixMode mode) {
  detail::set_feature_map(mode == FmatrixMode::FMATRIX_RIGHT, int64_t{height} * width, pads);
}

// With a 1 x 1 filter, im2col cuts a window out of an NZ matrix.
template <class T, const IsResetLoad3dConfig& kConfig = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<T>& params) {
  if (detail::kOnVector) return;
  if (params.filterW != 1 || params.filterH != 1 || params.filterSizeW || params.filterSizeH ||
      params.strideW != 1 || params.strideH != 1 || params.enSmallK)
    detail::refuse("LoadData3DParamsV2 for convolutions; it has a 1 x 1 filter with strides of 1");
  if (kConfig.isSetFMatrix) SetFmatrix(params.l1H, params.l1W, params.padList, FmatrixMode::FMATRIX_LEFT);
  const int64_t rows =
      detail::core_state<detail::FeatureMaps>().rows[params.fMatrixCtrl && !kConfig.isSetFMatrix];
  detail::load_window(
      dst.start(), src.start(),
      {rows, params.channelSize, params.mStartPt, params.kStartPt, params.mExtension, params.kExtension},
      params.enTranspose);
}

template <class T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<T>& params) {
  if (detail::kOnCube)
    detail::fill_units(dst.start(), params.repeatTimes, params.blockNum, params.dstGap,
                       detail::bits_in(params.initValue));
}
template <class T>
void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<T>& params) {
  Fill(dst, params);
}

}  // namespace AscendC
