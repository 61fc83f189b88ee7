// Fixpipe: from L0C to GM or L1, converting.
#pragma once

#include "ascend_c/tensors.h"

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
  constexpr FixpipeConfig(CO2Layout layout = CO2Layout::ROW_MAJOR, bool to_ub = false)
      : format(layout), isToUB(to_ub) {}

  CO2Layout format;
  bool isToUB;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ}, CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

struct FixpipeParamsV220 {
  constexpr FixpipeParamsV220() = default;
  constexpr FixpipeParamsV220(uint16_t cols, uint16_t rows, uint16_t src_stride, uint32_t dst_stride,
                              bool relu)
      : nSize(cols), mSize(rows), srcStride(src_stride), dstStride(dst_stride), reluEn(relu) {}
  constexpr FixpipeParamsV220(uint16_t cols, uint16_t rows, uint16_t src_stride, uint32_t dst_stride,
                              bool relu, QuantMode_t mode, uint64_t word, uint16_t matrices,
                              uint16_t src_matrix_stride, uint16_t dst_matrix_stride, uint8_t unit_flag,
                              bool splits_channels = false)
      : nSize(cols),
        mSize(rows),
        srcStride(src_stride),
        dstStride(dst_stride),
        reluEn(relu),
        quantPre(mode),
        deqScalar(word),
        ndNum(matrices),
        srcNdStride(src_matrix_stride),
        dstNdStride(dst_matrix_stride),
        unitFlag(unit_flag),
        isChannelSplit(splits_channels) {}

  uint16_t nSize = 0, mSize = 0, srcStride = 0;
  uint32_t dstStride = 0;
  bool reluEn = false;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
  uint8_t unitFlag = 0;
  bool isChannelSplit = false;
};

struct Nz2NdParams {
  uint16_t ndNum = 1, srcNdStride = 0;
  uint32_t dstNdStride = 0;
};

template <CO2Layout kFormat = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
  constexpr FixpipeParamsArch3510() = default;
  constexpr FixpipeParamsArch3510(uint16_t cols, uint16_t rows, uint16_t src_stride, uint32_t dst_stride)
      : nSize(cols), mSize(rows), srcStride(src_stride), dstStride(dst_stride) {}

  uint16_t nSize = 0, mSize = 0, srcStride = 0;
  uint32_t dstStride = 0;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  bool reluEn = false;
  uint8_t unitFlag = 0;
  bool isChannelSplit = false;
  Nz2NdParams params;
};
template <CO2Layout kFormat = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<kFormat>;

namespace detail {

// One call, whose parameters may be of either generation.
class FixpipeCall {
 public:
  FixpipeCall(const FixpipeParamsV220& params)
      : shape_(params), matrices_{params.ndNum, params.srcNdStride, params.dstNdStride} {}
  template <CO2Layout kFormat>
  FixpipeCall(const FixpipeParamsArch3510<kFormat>& params)
      : shape_(params.nSize, params.mSize, params.srcStride, params.dstStride, params.reluEn, params.quantPre,
               params.deqScalar, 1, 0, 0, params.unitFlag, params.isChannelSplit),
        matrices_(params.params) {}

  void run(const Start& to, const Start& from, const Start& words, const FixpipeConfig& config) {
    if (config.format == CO2Layout::COLUMN_MAJOR) refuse("Fixpipe with CO2Layout::COLUMN_MAJOR");
    if (to.space == Space::kUb) refuse("Fixpipe to UB");
    if (takes_words() && words.space == Space::kNone)
      refuse("Fixpipe with the quant words of SetFixPipeConfig; pass them as its third argument");
    check(converts(from.type, to.type), Severity::kError, "shape",
          "Fixpipe's quantPre does not make the destination's type from the sums'. Use NoQuant for the same "
          "type; "
          "F322F16, F322BF16 or QF322B8_PRE from float; DEQF16 or REQ8 from int32_t");
    hint_ = l2_hint(to, from);
    row_major_ = config.format == CO2Layout::ROW_MAJOR && to.space == Space::kGm;
    nonzero_pitch(shape_.srcStride, round_up(shape_.nSize, kLines) / kLines, "srcStride");
    nonzero_pitch(shape_.dstStride, row_major_ ? shape_.mSize : round_up(shape_.nSize, kLines) / kLines,
                  "dstStride");
    const int64_t at_once = takes_words() && shape_.nSize > kMostWords ? kWordsAtOnce : shape_.nSize;
    for (int64_t col = 0; col < shape_.nSize; col += at_once) {
      const int64_t cols = min(at_once, shape_.nSize - col);
      if (takes_words()) stage_words(words.plus(col), cols);
      if (takes_words() || to.space == Space::kGm) pipe_barrier(PIPE_FIX);
      first_word_ = col;
      for (int64_t i = 0; i < (row_major_ ? matrices_.ndNum : 1); ++i) {
        store(to.plus(i * matrices_.dstNdStride), from.plus(i * matrices_.srcNdStride * kLines * kLines), col,
              cols);
      }
    }
  }

 private:
  static constexpr int64_t kMostWords = 256, kWordsAtOnce = 128;
  static constexpr Start kStagedWords{Space::kFb, Type::kU64, 0};

  bool takes_words() const {
    return shape_.quantPre == VDEQF16 || shape_.quantPre == VREQ8 || shape_.quantPre == VQF322B8_PRE;
  }
  bool takes_one_word() const {
    return shape_.quantPre == DEQF16 || shape_.quantPre == REQ8 || shape_.quantPre == QF322B8_PRE;
  }

  bool converts(Type from, Type to) const {
    const bool to_bytes = to == Type::kS8 || to == Type::kU8;
    switch (shape_.quantPre) {
      case NoQuant: return from == to;
      case F322F16: return from == Type::kF32 && to == Type::kF16;
      case F322BF16: return from == Type::kF32 && to == Type::kBf16;
      case DEQF16:
      case VDEQF16: return from == Type::kS32 && to == Type::kF16;
      case REQ8:
      case VREQ8: return from == Type::kS32 && to_bytes;
      case QF322B8_PRE:
      case VQF322B8_PRE: return from == Type::kF32 && to_bytes;
    }
    return false;
  }

  static void stage_words(const Start& words, int64_t count) {
    const int64_t whole = round_up(count, kLines);
    issue("move", {{"out", kStagedWords.tile(1, whole)}, {"a", words.tile(1, whole)}});
  }

  // The chip's strips of NZ have 16 columns. They are those of a tile only if 16 columns make a line of 32
  // bytes, or pairs of them do, or channel split halves them. Any other strip is a tile of its own.
  void store(const Start& to, const Start& from, int64_t col, int64_t cols) const {
    const int64_t rows = shape_.mSize;
    if (row_major_)
      return store_tile(to.plus(col).tile(rows, cols, Layout::kNd, shape_.dstStride), from, col);
    const int64_t line = elements_in(kBlock, to.type);
    const bool wide = line < kLines && !shape_.isChannelSplit;
    const int64_t width = wide ? kLines : line;
    const auto strip = [&](int64_t first) {
      return to.plus_bytes(first / width * shape_.dstStride * kBlock);
    };
    const int64_t together = wide ? 0 : min(cols, round_up(cols, kLines) / width * width);
    if (together > 0) store_tile(strip(col).tile(rows, together, Layout::kNz, shape_.dstStride), from, col);
    for (int64_t first = col + together; first < col + cols; first += kLines)
      store_tile(strip(first).tile(rows, min(kLines, col + cols - first), Layout::kNd, kLines), from, first);
  }

  void store_tile(const Operand& target, const Start& from, int64_t col) const {
    const Operand sums =
        from.plus(col * shape_.srcStride).tile(target.rows, target.cols, Layout::kNz, shape_.srcStride);
    issue("fixpipe",
          {{"out", target},
           {"a", sums},
           {"words", takes_words() ? kStagedWords.plus(col - first_word_).tile(1, target.cols) : Operand()},
           when(takes_one_word(), {"quant", shape_.deqScalar}),
           {"relu", shape_.reluEn},
           {"unit_flag", shape_.unitFlag},
           {"atomic", target.space == Space::kGm ? modes().atomic : nullptr},
           hint_});
  }

  FixpipeParamsV220 shape_;
  Nz2NdParams matrices_;
  Field hint_;
  bool row_major_ = true;
  int64_t first_word_ = 0;  // the column whose quant word is first in FB
};

inline constexpr Start kNoWords{Space::kNone, Type::kU64, 0};

}  // namespace detail

// `dst` is a GlobalTensor<T>, or a LocalTensor<T> in L1.
#define CUBESIM_FIXPIPE(Destination, Params)                                                                \
  template <class T, class U, const FixpipeConfig& kConfig = CFG_ROW_MAJOR>                                 \
  void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src, const Params& params) {                \
    if (detail::kOnCube)                                                                                    \
      detail::FixpipeCall(params).run(dst.start(), src.start(), detail::kNoWords, kConfig);                 \
  }                                                                                                         \
  template <class T, class U, const FixpipeConfig& kConfig = CFG_ROW_MAJOR>                                 \
  void Fixpipe(const Destination<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& words,    \
               const Params& params) {                                                                      \
    if (detail::kOnCube) detail::FixpipeCall(params).run(dst.start(), src.start(), words.start(), kConfig); \
  }
CUBESIM_FIXPIPE(GlobalTensor, FixpipeParamsV220)
CUBESIM_FIXPIPE(LocalTensor, FixpipeParamsV220)
#if __NPU_ARCH__ == 3510
CUBESIM_FIXPIPE(GlobalTensor, FixpipeParamsArch3510<kConfig.format>)
CUBESIM_FIXPIPE(LocalTensor, FixpipeParamsArch3510<kConfig.format>)
#endif
#undef CUBESIM_FIXPIPE

// The words that it names serve only forms that are refused. Unit flags are clear when a block starts.
template <class T, bool kSetsRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& /*words*/, bool /*clears_unit_flags*/ = false) {}

}  // namespace AscendC
